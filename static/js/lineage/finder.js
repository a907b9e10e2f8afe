// The box that finds a table or column. Its matches are plain links.
import { byId, html, layerBadge, layerOf, say, shortName } from "./dom.js";
import { about, request } from "./state.js";

const LIMITS = [8, 50, 500]; // of tables, and of columns: at first, and each time that more are asked for
const form = byId("finder");
const input = form.querySelector("input");
const list = byId("matches");
let search = new AbortController();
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

/** The last option: it shows more matches here or, beyond the last limit, leads to the catalog's search. */
function more(q, count, limit) {
  const next = LIMITS[LIMITS.indexOf(limit) + 1];
  const words = next ? gettext("%(count)s more. Show them") : gettext("%(count)s more. Search the tables");
  const action = next
    ? { onclick: () => find(next) }
    : { href: `${form.action}?${new URLSearchParams({ q })}` };
  return html(
    "a.match.more",
    { id: "match-more", role: "option", tabindex: -1, ...action },
    say(words, { count }),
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
  search.abort();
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

async function find(limit = LIMITS[0]) {
  const q = input.value.trim();
  if (!q) return close();
  search.abort();
  const { signal } = (search = new AbortController());
  const note = (text) => [html("p.empty-note", {}, text)];
  try {
    const { body: matches, headers } = await request("search/", { q, limit }, signal);
    const left = headers.get("X-Total-Count") - matches.length;
    const options = [...matches.map(option), ...(left > 0 ? [more(q, left, limit)] : [])];
    const seen = new Set(limit === LIMITS[0] ? [] : [...list.children].map((each) => each.href));
    offer(matches.length ? options : note(gettext("Nothing matches. Try part of a name or comment.")));
    move(
      Math.max(
        0,
        options.findIndex((each) => !seen.has(each.href)),
      ),
    ); // to the first new one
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
  search.abort();
  selected()?.setAttribute("aria-selected", false);
  timer = setTimeout(find, 150);
});
input.addEventListener("keydown", (event) => {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by || event.isComposing) return;
  event.preventDefault();
  move(by);
});
input.addEventListener("focus", () => find());
input.addEventListener("blur", close);
if (document.activeElement === input) find(); // for text that was typed before this script came
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearTimeout(timer);
  if (!selected()) await find();
  selected()?.click();
});
list.addEventListener("mousedown", (event) => event.preventDefault()); // or the list closes before the click
list.addEventListener("click", (event) => {
  if (!event.target.closest("[href]")) return;
  form.reset();
  setTimeout(() => input.blur()); // a link that has left the page is not followed
});
