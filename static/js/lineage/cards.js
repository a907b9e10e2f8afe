// A table's card: its name and state, the columns on show, and the links that show more.
import { onlyWaits, stateBadges, worstState } from "./day.js";
import { breakable, html, layerKey, layerOf, say, shortName } from "./dom.js";
import { findIn } from "./finder.js";
import { about, changed } from "./state.js";

const ROWS = 14; // an open card shows this many columns until asked for all
const ROWS_ON_PATH = 6; // or this many, besides those on the path
const MOST_ROWS = 80; // a card with more columns offers to find one instead

export const endKey = (table, column) => JSON.stringify([table, column]);

/** `lit` has the kind of each end on a column's path; `loop` says that the table reads itself. */
export function drawCard(card, state, { lit, loop, label }) {
  const { table } = card;
  const focus = table.name === state.table;
  const open = focus ? !state.fold.length : state.open.includes(table.name);
  const wide = card.column_count > MOST_ROWS;
  const rows = state.column || state.impact ? ROWS_ON_PATH : ROWS;
  const all = open && !wide && (state.all.includes(table.name) || card.column_count <= rows + 1);
  const light = (column) => lit.get(endKey(table.name, column.name));
  const lights = card.columns.filter(light);
  const unseen = wide ? lights.slice(ROWS).filter((column) => !(focus && column.name === state.column)) : [];
  const columns = card.columns.filter((column, index) =>
    light(column) ? !unseen.includes(column) : all || (open && index < rows),
  );
  const [, system = "", name = label] = label.match(/^([^./]+:[^./]+)\.(.+)$/) ?? []; // as in mysql:shop.orders
  const brief = onlyWaits(table.name);
  const badges = stateBadges(table.name, brief);
  return html(
    "section.table-card",
    {
      class: focus && "focus",
      "data-card": table.name,
      "data-layer": layerKey(layerOf(table)),
      "data-state": worstState([table.name]),
    },
    html(
      "header",
      {},
      title(table, name),
      html("small.comment", { title: table.comment }, html("span", {}, system || table.comment)),
      brief && badges,
      loop && html("em", { role: "img", "aria-label": gettext("Reads itself") }, "↻"),
      expander(table, "up", card.hidden_upstream, state),
      card.column_count > 0 && toggle(card, state, open),
      expander(table, "down", card.hidden_downstream, state),
      !brief && badges.length > 0 && html("div.table-states", {}, badges),
    ),
    columns.map((column) => row(table, column, light(column), state)),
    unseen.length > 0 &&
      html("p.unseen", {}, say(gettext("%(count)s more on this path"), { count: unseen.length })),
    (open || unseen.length > 0) && columns.length < card.column_count && (wide ? find : showAll)(card, state),
  );
}

function title(table, label) {
  return html(
    "a.title",
    { href: about(table.name), title: `${table.name}\n${table.comment}`, "data-control": "title" },
    html("b", {}, breakable(label), table.kind === "view" && html("em.kind", {}, gettext("View"))),
  );
}

function toggle({ table, column_count: count }, state, open) {
  const others = (names) => names.filter((name) => name !== table.name);
  const change =
    table.name === state.table
      ? { fold: open ? [table.name] : [] }
      : { open: open ? others(state.open) : [...state.open, table.name] };
  const words = open ? gettext("Fold the columns of %(table)s") : gettext("Show the columns of %(table)s");
  const label = say(words, { table: shortName(table.name) });
  const href = changed({ ...change, all: others(state.all) });
  return html(
    "a.toggle",
    { href, title: label, "aria-label": label, "aria-expanded": `${open}`, "data-control": "toggle" },
    count,
  );
}

function row(table, column, kind, state) {
  const chosen = table.name === state.table && column.name === state.column;
  return html(
    "a.column",
    {
      class: kind && `lit ${kind}`,
      href: about(table.name, chosen ? "" : column.name),
      title: [column.name, column.type, column.comment].filter(Boolean).join("\n"),
      "aria-current": chosen && "true",
      "data-row": column.name,
      "data-control": `column ${column.name}`,
    },
    html("span", {}, breakable(column.name)),
    html("small", {}, column.is_partition ? gettext("partition") : column.type.split(/[<(]/)[0]),
  );
}

function showAll({ table, column_count: count }, state) {
  const href = changed({ all: [...state.all, table.name] });
  return html(
    "a.show-all",
    { href, "data-control": "all" },
    say(gettext("Show all %(count)s columns"), { count }),
  );
}

function find({ table, column_count: count }) {
  return html(
    "button.show-all",
    { onclick: () => findIn(table.name) },
    say(gettext("Find among %(count)s columns"), { count }),
  );
}

function expander(table, side, count, state) {
  if (!count) return null;
  const words =
    side === "up"
      ? gettext("Expand upstream: %(count)s hidden")
      : gettext("Expand downstream: %(count)s hidden");
  const label = say(words, { count });
  const href = changed({ [side]: [...state[side], table.name] });
  return html(
    `a.expander.${side}`,
    { href, title: label, "aria-label": label, "data-control": side },
    side === "up" ? `‹ +${count}` : `+${count} ›`,
  );
}
