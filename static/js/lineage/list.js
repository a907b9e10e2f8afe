// Lineage as lists of tables, for when there is too much to draw.
import { stateBadges, stateSums, urgency } from "./day.js";
import { breakable, byId, html, layerBadge, layerOf, say } from "./dom.js";
import { groupName, withGroup } from "./groups.js";
import { about, changed } from "./state.js";

const BATCH = 200;

export function drawReach({ upstream, downstream }) {
  byId("list").replaceChildren(
    section(gettext("Upstream"), upstream, gettext("No job here loads this table from another.")),
    section(gettext("Downstream"), downstream, gettext("No job or view reads this table.")),
  );
}

export function drawTables(cards) {
  const position = ({ table }) => layerOf(table)?.position ?? Number.MAX_SAFE_INTEGER;
  byId("list").replaceChildren(
    section(
      gettext("Tables"),
      [...cards].sort((a, b) => position(a) - position(b)),
    ),
  );
}

/** A closed group lists its first few tables. One that is asked for by name comes first, then the most urgent. */
export function listGroups(groups, state) {
  const position = (group) => layerOf(group)?.position ?? Number.MAX_SAFE_INTEGER;
  const asked = (group) => state.open.includes(group.key);
  const sections = [...groups]
    .sort(
      (a, b) =>
        asked(b) - asked(a) || urgency(a.troubled) - urgency(b.troubled) || position(a) - position(b) || 0,
    )
    .map((group) => {
      const href = changed(withGroup(group, true, state));
      const heading = [layerBadge(layerOf(group)), (group.name || !layerOf(group)) && groupName(group)];
      const element = section(
        heading,
        group.tables.map((table) => ({ table })),
        "",
        group.count,
      );
      element.firstChild.append(...(group.open ? [] : stateSums(group.troubled, href)));
      if (group.tables.length < group.count)
        element.append(
          html("a.btn.m-3", { href }, say(gettext("List all %(count)s"), { count: group.count })),
        );
      return element;
    });
  byId("list").replaceChildren(...sections);
  byId("list").scrollTop = 0;
}

function section(heading, entries, empty, count = entries.length) {
  const list = html("ol");
  const more = html("button.btn.m-3", { onclick: extend }, gettext("Show more"));
  function extend() {
    list.append(...entries.slice(list.children.length, list.children.length + BATCH).map(item));
    more.hidden = list.children.length === entries.length;
  }
  extend();
  const title = html("h2", {}, heading, html("span.count", {}, count));
  return html("section", {}, title, entries.length ? [list, more] : html("p.empty-note", {}, empty));
}

function item({ table, hop }) {
  return html(
    "li",
    {},
    table.kind && html("span.layer-cell", {}, layerBadge(layerOf(table))),
    html(
      "span.name",
      {},
      html("a", { href: about(table.name) }, breakable(table.name)),
      stateBadges(table.name),
      html("small", {}, [table.comment, table.owner].filter(Boolean).join(" · ")),
    ),
    hop && html("small", {}, say(ngettext("%(hop)s hop", "%(hop)s hops", hop), { hop })),
  );
}
