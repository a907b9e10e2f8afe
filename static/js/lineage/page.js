// The lineage page: draws the state in the address, and follows links to other states without reloading.
import * as camera from "./camera.js";
import { drawBands, drawDiagram } from "./diagram.js";
import { breakable, byId, html, layerBadge, layerOf, say } from "./dom.js";
import "./finder.js";
import { drawReach, drawTables } from "./list.js";
import { about, ask, changed, current, impactList } from "./state.js";
import { drawSteps } from "./steps.js";

const MOST = 500; // the API's limit on the tables of a path
const CARD_MIDDLE = 200; // at most, so that a tall card keeps its title in sight
const page = byId("lineage");
let request = new AbortController();
let last = { scene: "", boxes: new Map() };

/** `link` is the one that was followed, if any: its card stays still, and it keeps the focus. */
async function show(link) {
  request.abort();
  const { signal } = (request = new AbortController());
  const state = current();
  const { view, all, fold, ...query } = state;
  page.setAttribute("aria-busy", true);
  try {
    const wantsReach = view === "list" && state.table && !state.column;
    const [diagram, reach] = await Promise.all([
      ask("", query, signal),
      wantsReach && ask("reach/", { table: state.table }, signal),
    ]);
    const anchor = link?.closest(".table-card")?.dataset.table;
    draw(diagram, reach, state, anchor);
    refocus(anchor, link?.dataset.control);
  } catch (error) {
    if (signal.aborted) return;
    showParts({});
    const [href, label] = state.column
      ? [about(state.table), gettext("Show its table")]
      : [location.pathname, gettext("Start again")];
    byId("notice").replaceChildren(error.message, html("a", { href }, label));
  }
  page.setAttribute("aria-busy", false);
}

function showParts(parts) {
  for (const id of ["canvas", "list", "steps"]) byId(id).hidden = !parts[id];
}

function draw(diagram, reach, state, anchor) {
  const list = state.view === "list";
  showParts({ canvas: !list, list: list && !state.column, steps: state.column });
  drawHeading(
    diagram.cards.find((card) => card.table.name === state.table),
    state,
  );
  drawNotice(diagram, state);
  if (state.column) drawSteps(diagram, state);
  else if (reach) drawReach(reach);
  else if (list) drawTables(diagram.cards);
  if (!list) drawCanvas(diagram, state, anchor);
}

function drawCanvas(diagram, state, anchor = state.table) {
  const { boxes, bands } = drawDiagram(diagram, state);
  const scene = JSON.stringify([state.table, state.column, state.conditions, state.impact, state.limit]);
  const focus = boxes.get(state.table);
  drawBands(bands);
  if (scene === last.scene && last.boxes.has(anchor) && boxes.has(anchor)) {
    camera.hold([...boxes.values()], last.boxes.get(anchor), boxes.get(anchor));
    const added = [...boxes.values()].find((box) => !last.boxes.has(box.table.name));
    if (added) requestAnimationFrame(() => camera.reveal(added.element)); // once the stage has moved
  } else {
    const point = focus && {
      x: focus.x + focus.width / 2,
      y: focus.y + (state.column ? focus.port(state.column) : Math.min(focus.height / 2, CARD_MIDDLE)),
    };
    camera.frame([...boxes.values()], point);
  }
  last = { scene, boxes };
}

function drawHeading(card, state) {
  const table = card?.table;
  const column = card?.columns.find((each) => each.name === state.column);
  const name = column
    ? [
        html("a", { href: about(table.name) }, breakable(`${table.name}.`)),
        html("span.d-inline-block", {}, breakable(column.name)),
      ]
    : table && breakable(table.name);
  const facts = column ? [column.type, column.comment] : [table?.comment, table?.owner];
  const hint = table
    ? gettext("Choose a column to follow its path.")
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
function refocus(table, control) {
  if (!control) return;
  const scope =
    [...page.querySelectorAll(".table-card")].find((card) => card.dataset.table === table) ?? page;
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
addEventListener("popstate", () => show());
show();
