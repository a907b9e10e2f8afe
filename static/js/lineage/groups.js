// The warehouse as groups of tables: their cards, and the lines between them.
import { stateBadges, stateSums, worstState } from "./day.js";
import { breakable, html, layerKey, layerOf, say, shortName } from "./dom.js";
import { about, changed } from "./state.js";

export const groupName = (group) => group.name || (layerOf(group)?.name ?? gettext("No layer"));
export const tableCount = (count) => say(ngettext("%(count)s table", "%(count)s tables", count), { count });

/** The change of state that opens the group, or closes it. */
export function withGroup({ key }, open, state) {
  const others = (keys) => keys.filter((each) => each !== key);
  return open
    ? { open: [...others(state.open), key], fold: others(state.fold) }
    : { open: others(state.open), fold: [...others(state.fold), key] };
}

export function drawGroups({ groups, lines }, state) {
  const byKey = new Map(groups.map((group) => [group.key, group]));
  const heaviest = Math.max(8, ...lines.map((line) => line.pairs));
  return {
    cards: groups.map((group) => ({
      id: group.key,
      layer: layerOf(group),
      element: drawGroup(group, state),
    })),
    lines: lines.map((line) => ({ ...lineOf(line, byKey), width: 1.25 + (2 * (line.pairs - 1)) / heaviest })),
  };
}

function lineOf(
  { source_group: from, source_table: fromRow, target_group: to, target_table: toRow, pairs },
  groups,
) {
  const name = (group) => [group.name && layerOf(group)?.name, groupName(group)].filter(Boolean).join(" ");
  const ends = `${fromRow || name(groups.get(from))} → ${toRow || name(groups.get(to))}`;
  const count = say(ngettext("%(count)s pair of tables", "%(count)s pairs of tables", pairs), {
    count: pairs,
  });
  return { from, fromRow, to, toRow, style: "", label: fromRow && toRow ? ends : `${ends}\n${count}` };
}

function drawGroup(group, state) {
  const { key, open, count, tables, troubled } = group;
  const listed = changed({ view: "list", open: [key], fold: [] });
  const sums = stateSums(troubled, open ? listed : changed(withGroup(group, true, state)));
  const prefix = sharedPrefix(tables.map((table) => table.name));
  const sorted = [...tables].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const sample = tables.map((table) => table.name.split(".").at(-1)).join(", ");
  const toggle = {
    href: changed(withGroup(group, !open, state)),
    "aria-expanded": `${open}`,
    "data-control": "title",
  };
  return html(
    "section.table-card.group",
    { "data-card": key, "data-layer": layerKey(layerOf(group)), "data-state": worstState(troubled) },
    html(
      "header",
      {},
      html(
        "a.title",
        { ...toggle, title: open ? prefix : sample },
        html("b", {}, breakable(groupName(group))),
      ),
      html(
        "small.comment",
        {},
        html("span", {}, open ? prefix && `${prefix.split(".").at(-1) || prefix}…` : sample),
      ),
      html("span.toggle", {}, html("span.count", {}, open ? count : tableCount(count))),
      sums.length > 0 && html("div.table-states", {}, sums),
    ),
    open && sorted.map((table) => member(table, prefix)),
    open &&
      tables.length < count &&
      html("a.show-all", { href: listed }, say(gettext("List all %(count)s"), { count })),
  );
}

/** What all the names begin with, up to the end of a word. The card says it once. */
function sharedPrefix([first, ...others]) {
  const words = first.split(/(?<=[_.:])/).slice(0, -1);
  while (!others.every((name) => name.startsWith(words.join("")))) words.pop();
  return others.length ? words.join("") : first.slice(0, -shortName(first).length);
}

function member({ name, comment }, prefix) {
  return html(
    "div.member",
    { "data-row": name },
    html(
      "a",
      { href: about(name), title: `${name}\n${comment}`, "aria-label": name },
      breakable(name.slice(prefix.length)),
    ),
    stateBadges(name, true),
  );
}
