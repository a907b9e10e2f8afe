// Turns the query page's text area into an editor that completes names, with the columns beside it.
import { Names } from "./names.js";

const form = document.getElementById("editor");
if (form) setUp(form.elements, new Names(form));

function setUp(fields, names) {
  const run = () => form.requestSubmit();
  const editor = CodeMirror.fromTextArea(fields.sql, {
    mode: "text/x-hive",
    theme: "tierline",
    lineNumbers: true,
    lineWrapping: true,
    matchBrackets: true,
    screenReaderLabel: "SQL",
    // Tab leaves the editor, as it does any field.
    extraKeys: { "Ctrl-Enter": run, "Cmd-Enter": run, "Ctrl-Space": "autocomplete", Tab: false, "Shift-Tab": false },
    hintOptions: { hint: () => hints(editor, names), completeSingle: false, closeCharacters: /[\s()[\]{};:>,=']/ },
  });
  const schema = () => showColumns(editor, names);
  let pause;
  editor.on("change", () => {
    editor.save();
    clearTimeout(pause);
    pause = setTimeout(schema, 300);
  });
  editor.on("inputRead", (_, { origin, text }) => {
    const inText = /string|comment|number/.test(editor.getTokenTypeAt(editor.getCursor()) ?? "");
    if (origin !== "paste" && !inText && /[\p{L}_.]$/u.test(text.at(-1))) editor.showHint();
  });
  form.addEventListener("submit", () => editor.closeHint());
  form.addEventListener("change", () => (offerDatabases(fields), schema()));
  offerDatabases(fields);
  keepDraft(editor);
  schema();
  document.getElementById("keys").hidden = false;
  if (!editor.getValue() && matchMedia("(pointer: fine)").matches) editor.focus();

  htmx.config.refreshOnHistoryMiss = true; // going back loads that query's own page, with its SQL
  // htmx knows a button outside its form only some time after drawing it.
  form.addEventListener("htmx:configRequest", ({ detail: { parameters, triggeringEvent } }) => {
    parameters.confirmed = triggeringEvent.submitter?.value ?? "";
  });
  // The answer to a poll is about the previous query, and would take the place of the new one.
  form.addEventListener("htmx:beforeRequest", () => htmx.trigger("#outcome", "htmx:abort"));
  document.addEventListener("htmx:beforeRequest", (event) => {
    if (event.detail.elt.id === "outcome" && document.querySelector("form.htmx-request")) event.preventDefault();
  });
}

async function hints(editor, names) {
  const to = editor.getCursor();
  const { length, offers } = await names.offers(editor.getValue(), editor.indexFromPos(to));
  const from = { line: to.line, ch: to.ch - length };
  const typed = editor.getRange(from, to).toLowerCase();
  // Once a word is whole, Enter must start a new line and not pick a longer one.
  const isStale = editor.indexFromPos(editor.getCursor()) !== editor.indexFromPos(to);
  const list = isStale || offers.some(({ sql }) => sql === typed) ? [] : offers.slice(0, 100);
  return { from, to, list: list.map((offer) => ({ text: offer.sql, render: (item) => describe(item, offer) })) };
}

function describe(element, { name, type, comment, partition, allowed }) {
  const closed = allowed === false;
  const notes = [closed && gettext("not granted"), partition && gettext("partition key"), type, comment];
  element.classList.toggle("offer-closed", closed);
  element.title = notes.filter(Boolean).join(" · ");
  element.append(make("span", { className: "offer-name", textContent: name }), make("span", { className: "offer-note", textContent: element.title }));
  return element;
}

async function showColumns(editor, names) {
  const sql = editor.getValue();
  const tables = new Map((await names.tablesIn(sql)).map(({ name, columns }) => [name, columns]));
  if (sql !== editor.getValue()) return;
  const insert = (column) => () => (editor.replaceSelection(column.sql), editor.focus());
  const parts = [...tables].flatMap(([name, columns]) => [
    make("a", { href: `${form.dataset.tables}${encodeURIComponent(name)}/`, target: "_blank", textContent: name }),
    ...columns.map((column) => describe(make("button", { type: "button", tabIndex: -1, onclick: insert(column) }), column)),
  ]);
  const schema = document.getElementById("schema");
  schema.replaceChildren(...parts);
  if (schema.hidden === parts.length > 0) {
    schema.hidden = !parts.length;
    editor.refresh(); // its width has changed
  }
}

function offerDatabases({ engine, database }) {
  const groups = [...database.querySelectorAll("optgroup")];
  for (const group of groups) group.hidden = group.disabled = !engine.value.startsWith(`${group.label}/`);
  const first = groups.find((group) => !group.hidden)?.firstElementChild;
  if (first && database.selectedOptions[0].parentElement.hidden) first.selected = true;
}

// What is typed survives a reload or a look at another page, in this tab.
function keepDraft(editor) {
  const key = () => `query ${form.dataset.user} ${location.pathname}`;
  const draft = sessionStorage.getItem(key());
  if (draft) editor.setValue(draft);
  editor.on("change", () => sessionStorage.setItem(key(), editor.getValue()));
  // It has been run, so the history has it, and the address that is being left shows its own SQL again.
  document.addEventListener("htmx:beforeHistoryUpdate", () => sessionStorage.removeItem(key()));
}

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}
