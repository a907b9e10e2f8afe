// Turns the API's diagram of tables into cards and lines for the canvas.
import { drawCard, endKey } from "./cards.js";
import { layerOf, shortName } from "./dom.js";

const ends = (line) => [
  endKey(line.source_table, line.source_column),
  endKey(line.target_table, line.target_column),
];
const pair = (line) => endKey(line.source_table, line.target_table);

export function drawDiagram(diagram, state) {
  const lines = withCopies(diagram, state);
  const lit = state.column ? litEnds(lines, state) : new Map();
  const loops = new Set(lines.filter(isLoop).map((line) => line.source_table));
  const label = labeller(diagram.cards.map((card) => card.table.name));
  const cards = diagram.cards.map((card) => ({
    id: card.table.name,
    layer: layerOf(card.table),
    element: drawCard(card, state, { lit, loop: loops.has(card.table.name), label: label(card.table.name) }),
  }));
  const rows = ({ id, element }) =>
    [...element.querySelectorAll(".column")].map((row) => endKey(id, row.dataset.row));
  const shown = new Set(cards.flatMap(rows));
  const visible = (state.column ? withoutUnseen : withoutRepeats)(lines, shown);
  return { cards, lines: visible.map((line) => lineOf(line, state)) };
}

/** An export takes values, even where its columns are not known and so its edges point at the table. */
function withCopies({ cards, lines }, state) {
  const exports = new Set(
    cards.filter(({ table }) => table.kind === "export").map(({ table }) => table.name),
  );
  const copies = (line) => exports.has(line.target_table) && (line.source_column || !state.column);
  return lines.map((line) => (copies(line) ? { ...line, kind: "direct" } : line));
}

/** The kind of each end on a path. A column is direct if any of its lines is. */
function litEnds(lines, state) {
  const of = (kind) =>
    lines
      .filter((line) => line.kind === kind)
      .flatMap(ends)
      .map((end) => [end, kind]);
  return new Map([...of("indirect"), ...of("direct"), [endKey(state.table, state.column), "direct"]]);
}

const isLoop = (line) => line.source_table === line.target_table;

/** Names go without their database, unless two would then read the same. */
function labeller(names) {
  const short = names.map(shortName);
  return (name) =>
    short.indexOf(shortName(name)) === short.lastIndexOf(shortName(name)) ? shortName(name) : name;
}

/** A line to a column that its card leaves out meets the card's head, and one such line stands for all. */
function withoutUnseen(lines, shown) {
  const key = (line) =>
    JSON.stringify([pair(line), ...ends(line).map((end) => shown.has(end) && end), line.kind]);
  const others = lines.filter((line) => new Set(ends(line)).size > 1); // the card says that it reads itself
  return [...new Map(others.map((line) => [key(line), line])).values()];
}

/** Lines between columns on show stand in for the line between their tables. A card itself says that it loops. */
function withoutRepeats(lines, shown) {
  const others = lines.filter((line) => !isLoop(line));
  const fine = others.filter((line) => ends(line).every((end) => shown.has(end)));
  const covered = new Set(fine.map(pair));
  return [...others.filter((line) => !line.target_column && !covered.has(pair(line))), ...fine];
}

function lineOf(line, state) {
  const { source_table: from, source_column: fromRow, target_table: to, target_column: toRow } = line;
  const weight = state.column ? "lit" : from === state.table || to === state.table ? "near" : "";
  const style = `${line.kind} ${weight} ${line.manual ? "manual" : line.observed ? "observed" : ""}`;
  const name = (table, column) => shortName(table) + (column && `.${column}`);
  return { from, fromRow, to, toRow, style, label: `${name(from, fromRow)} → ${name(to, toRow)}` };
}
