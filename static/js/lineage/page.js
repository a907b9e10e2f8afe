// The lineage page: draws the state in the address, and follows links to other states without reloading.
import { drawCanvas } from "./canvas.js";
import { drawDay, setStates, stateBadges } from "./day.js";
import { drawDiagram } from "./diagram.js";
import { breakable, byId, html, layerBadge, layerOf, say } from "./dom.js";
import "./finder.js";
import { drawGroups, tableCount } from "./groups.js";
import { drawReach, drawTables, listGroups } from "./list.js";
import { about, ask, changed, current, impactList, wholeWarehouse } from "./state.js";
import { drawSteps } from "./steps.js";

const MOST = 500; // the API's limit on the tables of a path
const page = byId("lineage");
let request = new AbortController();
let redraw = () => {};

/** `link` is the one that was followed, if any: its card stays still, and it keeps the focus. */
async function show(link) {
  request.abort();
  const { signal } = (request = new AbortController());
  const state = current();
  page.setAttribute("aria-busy", true);
  try {
    const draw = await (!state.table && "grouped" in page.dataset ? loadGroups : loadTables)(state, signal);
    const anchor = link?.closest("[data-card]")?.dataset.card;
    draw(anchor);
    redraw = draw;
    refocus(anchor, link?.dataset.control);
  } catch (error) {
    if (signal.aborted) return;
    redraw = () => {};
    drawError(error, state);
  }
  page.setAttribute("aria-busy", false);
}

/** Nothing of the last view stays, or it would be read as the answer. */
function drawError(error, state) {
  showParts({});
  byId("day").hidden = true;
  byId("subject").replaceChildren(html("h1", {}, gettext("Lineage")));
  byId("views").replaceChildren();
  const [href, label] = error.cause?.date
    ? [changed({ date: "" }), gettext("Show the latest date")]
    : state.column
      ? [about(state.table), gettext("Show its table")]
      : [location.pathname, gettext("Start again")];
  byId("notice").replaceChildren(error.message, html("a", { href }, label));
}

function showParts(parts) {
  for (const id of ["canvas", "list", "steps"]) byId(id).hidden = !parts[id];
  if (!parts.canvas) byId("body").classList.remove("stacked", "beside");
}

/** Each of the two loaders returns the function that draws what it loaded. */
async function loadGroups(state, signal) {
  const { open, fold, date } = state;
  const listed = state.view === "list";
  const warehouse = await ask("groups/", { open, fold, date, listed }, signal);
  const { groups, day } = warehouse;
  return (anchor) => {
    showParts({ canvas: !listed, list: listed });
    setStates(day);
    drawDay(
      day,
      groups.flatMap((group) => group.troubled),
    );
    drawHeading(
      null,
      state,
      groups.reduce((sum, group) => sum + group.count, 0),
    );
    drawLinesLeftOut(warehouse);
    if (listed) return listGroups(groups, state);
    const { cards, lines } = drawGroups(warehouse, state);
    byId("canvas").dataset.shows = "groups";
    drawCanvas(cards, lines, { scene: "groups", anchor });
  };
}

async function loadTables(state, signal) {
  const { view, all, fold, date, ...query } = state;
  const listed = view === "list";
  const [diagram, day, reach] = await Promise.all([
    ask("", query, signal),
    ask("states/", { date }, signal),
    listed && state.table && !state.column && ask("reach/", { table: state.table }, signal),
  ]);
  const focus = diagram.cards.find((card) => card.table.name === state.table);
  const shown = reach ? [focus, ...reach.upstream, ...reach.downstream] : diagram.cards;
  return (anchor) => {
    showParts({ canvas: !listed, list: listed && !state.column, steps: state.column });
    setStates(day);
    drawDay(day, [...new Set(shown.map(({ table }) => table.name))]);
    drawHeading(focus, state, diagram.cards.length);
    drawNotice(diagram, state);
    if (state.column) drawSteps(diagram, state);
    else if (reach) drawReach(reach);
    else if (listed) drawTables(diagram.cards);
    if (listed) return;
    const { cards, lines } = drawDiagram(diagram, state);
    const scene = JSON.stringify([state.table, state.column, state.conditions, state.impact, state.limit]);
    byId("canvas").dataset.shows = state.column ? "path" : "tables";
    drawCanvas(cards, lines, { scene, focus: state.table, anchor });
  };
}

function drawHeading(card, state, count) {
  const table = card?.table;
  const column = card?.columns.find((each) => each.name === state.column);
  const name = column
    ? [
        html("a", { href: about(table.name) }, breakable(`${table.name}.`)),
        html("span.d-inline-block", {}, breakable(column.name)),
      ]
    : table && breakable(table.name);
  const facts = column
    ? [column.type, column.comment]
    : table
      ? [table.comment, table.owner]
      : [tableCount(count)];
  const hint = table
    ? gettext("Choose a column to follow its path.")
    : "grouped" in page.dataset
      ? gettext("Open a group to see its tables, and choose a table to see what is around it.")
      : gettext("The whole warehouse. Choose a table to see what is around it.");
  const heading = html("h1", {}, name ?? gettext("Lineage"));
  const subject = state.impact && table && html("b", {}, gettext("Impact"));
  document.title = `${table ? `${heading.textContent} · ` : ""}${gettext("Lineage")} · Tierline`;
  byId("subject").replaceChildren(
    heading,
    html(
      "div.facts",
      {},
      subject,
      layerBadge(layerOf(table)),
      facts.filter(Boolean).map((fact) => html("span", {}, fact)),
      table && html("a", { href: table.url }, gettext("Table page")),
      table && impactLink(state),
      table && html("a", { href: wholeWarehouse() }, gettext("Whole warehouse")),
      table && state.view === "list" && stateBadges(table.name),
      !column && state.view !== "list" && html("span.hint", {}, hint),
    ),
  );
  const choice = (view, label) =>
    html(
      "a.btn",
      {
        href: view && table && state.impact ? impactList(state) : changed({ view }),
        class: state.view === view && "active",
        "aria-current": state.view === view && "true",
        "data-control": `view ${view}`,
      },
      label,
    );
  byId("views").replaceChildren(choice("", gettext("Diagram")), choice("list", gettext("List")));
}

function impactLink(state) {
  return state.impact
    ? html("a", { href: changed({ impact: "" }) }, gettext("Show its sources too"))
    : html("a", { href: impactList(state) }, gettext("Impact"));
}

function drawLinesLeftOut({ lines, left_out: leftOut }) {
  const words = gettext(
    "Showing the %(shown)s heaviest of %(total)s lines. Open a group to see more of its own.",
  );
  byId("notice").replaceChildren(
    leftOut ? say(words, { shown: lines.length, total: lines.length + leftOut }) : "",
  );
}

function drawNotice({ cards, left_out: leftOut }, state) {
  byId("notice").replaceChildren();
  const focus = cards.find((card) => card.table.name === state.table);
  const hidden = focus ? focus.hidden_upstream + focus.hidden_downstream : 0;
  if (hidden && state.view !== "list") {
    const words = ngettext(
      "%(count)s table next to this one is not drawn.",
      "%(count)s tables next to this one are not drawn.",
      hidden,
    );
    const list = html("a", { href: changed({ view: "list" }) }, gettext("List them all"));
    byId("notice").append(say(words, { count: hidden }), list);
  }
  if (!leftOut) return;
  const counts = { shown: cards.length, total: cards.length + leftOut };
  byId("notice").append(
    say(gettext("Showing the nearest %(shown)s of the %(total)s tables on this path."), counts),
    cards.length < MOST
      ? html("a", { href: changed({ limit: Math.min(MOST, 2 * cards.length) }) }, gettext("Show more"))
      : html("a", { href: impactList(state) }, gettext("List all that it reaches")),
  );
}

/** Drawing replaces the link that was followed: focus its successor, or else its card. */
function refocus(id, control) {
  if (!control) return;
  const scope = [...page.querySelectorAll("[data-card]")].find((card) => card.dataset.card === id) ?? page;
  const successor =
    scope.querySelector(`[data-control="${CSS.escape(control)}"]`) ?? scope.querySelector(".title");
  successor?.focus({ preventScroll: true });
}

function go(address, link) {
  if (address !== location.href) history.pushState(null, "", address);
  show(link);
}

page.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href, link);
});
page.addEventListener("keydown", (event) => {
  const { table, column } = current();
  if (event.key === "Escape" && column && !event.target.closest("form")) go(about(table), event.target);
});
byId("date").addEventListener("change", ({ target }) => {
  if (!target.validity.valid) return;
  // Each digit typed makes a date, and Back must not pass through them all.
  history[history.state?.typed ? "replaceState" : "pushState"](
    { typed: true },
    "",
    changed({ date: target.value }),
  );
  show();
});
// A date that was left half typed must not stand above the states of another.
byId("date").addEventListener("blur", ({ target }) => {
  if (!target.validity.valid) target.value = target.defaultValue;
});

// A phone is turned. Its keyboard and address bar change only the height, and must move nothing.
let windowWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== windowWidth) redraw();
  windowWidth = innerWidth;
});
addEventListener("popstate", () => show());
show();
