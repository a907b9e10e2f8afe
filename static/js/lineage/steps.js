// The panel that tells a column's path, step by step.
import { breakable, byId, html, layerBadge, layerOf, say, shortName } from "./dom.js";
import { emphasiseLines } from "./lines.js";
import { about, changed } from "./state.js";

export function drawSteps({ cards, steps }, state) {
  const tables = new Map(cards.map(({ table }) => [table.name, table]));
  const side = (direction, heading, empty) => {
    const items = steps.filter((step) => step.direction === direction).map((step) => drawStep(step, tables));
    return html(
      `section.${direction}`,
      {},
      html(
        "h2",
        {},
        heading,
        html("span.count", {}, items.length),
        direction === "upstream" && conditions(state),
      ),
      items.length ? html("ol", {}, items) : html("p.empty-note", {}, empty),
    );
  };
  const unfed = gettext("No column is known to feed this one. It may be loaded from files.");
  const panel = byId("steps");
  panel.replaceChildren(
    state.impact || tables.get(state.table).kind === "source"
      ? ""
      : side("upstream", gettext("Comes from"), unfed),
    side("downstream", gettext("Goes to"), gettext("No job or view is known to use this column.")),
  );
  panel.scrollTop = 0;
  Prism.highlightAllUnder(panel);
}

function conditions(state) {
  const href = changed({ conditions: state.conditions ? "" : "1" });
  const label = state.conditions ? gettext("Hide joins and filters") : gettext("Show joins and filters");
  return html("a", { href, "data-control": "conditions" }, label);
}

function drawStep(step, tables) {
  const [{ target_table: name, target_column: column }] = step.lines;
  const table = tables.get(name);
  const own = ({ from, fromRow, to, toRow }) =>
    to === name &&
    toRow === column &&
    step.lines.some((line) => line.source_table === from && line.source_column === fromRow);
  const [enter, leave] = [() => emphasiseLines(own), () => emphasiseLines()];
  return html(
    `li.path-step.${step.kind === "count" ? "indirect" : step.kind}`,
    { onpointerenter: enter, onfocusin: enter, onpointerleave: leave, onfocusout: leave },
    html(
      "div.target",
      {},
      layerBadge(layerOf(table)),
      html(
        "span.name",
        {},
        html("a", { href: table.url, title: name }, shortName(name), column && "."),
        column
          ? html("a", { href: about(name, column) }, html("b", {}, column))
          : html("i", {}, table.kind === "export" ? gettext("copied") : gettext("which rows arrive")),
      ),
    ),
    step.expression && html("pre", { tabindex: 0 }, html("code.language-sql", {}, step.expression)),
    html(
      "dl",
      {},
      origin(step),
      step.star && fact(gettext("Written as"), html("code", {}, `select ${step.star}`)),
      step.manual
        ? fact(gettext("Origin"), gettext("Added by a person"))
        : step.observed
          ? fact(gettext("Observed in"), breakable(step.observed_in))
          : fact(gettext("File"), breakable(`${step.file}:${step.line}`)),
      job(step.job),
    ),
  );
}

const fact = (term, ...details) => [html("dt", {}, term), html("dd.name", {}, ...details)];

function origin({ kind, lines }) {
  if (kind === "date") return fact(gettext("From"), gettext("The date being loaded"));
  if (kind === "constant") return fact(gettext("From"), gettext("No table: a constant or a function"));
  return fact(kind === "count" ? gettext("Rows of") : gettext("From"), lines.map(source));
}

function source({ source_table: table, source_column: column }) {
  return html(
    "a.d-block",
    { href: about(table, column), title: table },
    breakable(shortName(table) + (column && `.${column}`)),
  );
}

function job(job) {
  if (!job) return null;
  const label = job.active ? job.name : say(gettext("%(job)s (not active)"), { job: job.name });
  return fact(gettext("Job"), html("a", { href: job.url }, breakable(label)));
}
