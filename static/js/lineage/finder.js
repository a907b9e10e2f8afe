// The box that finds a table or column. Its matches are plain links.
import { byId, html, layerBadge, layerOf, shortName } from "./dom.js";
import { about, ask } from "./state.js";

const form = byId("finder");
const input = form.querySelector("input");
const list = byId("matches");
let request = new AbortController();
let timer;

function option({ table, column }, index) {
  return html(
    "a.match",
    { id: `match-${index}`, role: "option", tabindex: -1, href: about(table.name, column?.name) },
    html(
      "span.name",
      {},
      column ? [`${shortName(table.name)}.`, html("b", {}, column.name)] : html("b", {}, table.name),
    ),
    layerBadge(layerOf(table)),
    html("small", {}, (column ?? table).comment),
  );
}

function offer(children) {
  list.replaceChildren(...children);
  list.hidden = !children.length;
  input.setAttribute("aria-expanded", !list.hidden);
  input.removeAttribute("aria-activedescendant");
  move(1);
}

function close() {
  clearTimeout(timer);
  request.abort();
  offer([]);
}

const selected = () => list.querySelector("[aria-selected=true]");

function move(by) {
  const options = [...list.querySelectorAll(".match")];
  const next = options.at((options.indexOf(selected()) + by) % options.length);
  if (!next) return;
  for (const each of options) each.setAttribute("aria-selected", each === next);
  input.setAttribute("aria-activedescendant", next.id);
  next.scrollIntoView({ block: "nearest" });
}

async function find() {
  const q = input.value.trim();
  if (!q) return close();
  request.abort();
  const { signal } = (request = new AbortController());
  const note = (text) => [html("p.empty-note", {}, text)];
  try {
    const matches = await ask("search/", { q }, signal);
    offer(
      matches.length ? matches.map(option) : note(gettext("Nothing matches. Try part of a name or comment.")),
    );
  } catch (error) {
    if (!signal.aborted) offer(note(error.message));
  }
}

/** Offers the columns of this table, for the person to narrow by typing on. */
export function findIn(table) {
  input.value = `${table}.`;
  input.focus();
}

input.addEventListener("input", () => {
  clearTimeout(timer);
  // Enter must not choose a match of the earlier text, shown or still on its way.
  request.abort();
  selected()?.setAttribute("aria-selected", false);
  timer = setTimeout(find, 150);
});
input.addEventListener("keydown", (event) => {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by || event.isComposing) return;
  event.preventDefault();
  move(by);
});
input.addEventListener("focus", find);
input.addEventListener("blur", close);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearTimeout(timer);
  if (!selected()) await find();
  selected()?.click();
});
list.addEventListener("mousedown", (event) => event.preventDefault()); // or the list closes before the click
list.addEventListener("click", () => {
  form.reset();
  setTimeout(() => input.blur()); // a link that has left the page is not followed
});
