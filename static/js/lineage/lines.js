// Draws the lines, and brings forward those under the pointer or the focus, with the cards at their ends.
// A line has `from` and `to` (cards), `fromRow` and `toRow` (empty for a card's head), `style` and `label`.
import { byId, layerKey, svg } from "./dom.js";

const [viewport, stage, tip] = ["viewport", "stage", "tip"].map(byId);
let drawn = []; // each line, with its element and the elements at its ends

export function drawLines(lines, paths, boxes) {
  const end = (id, row) => boxes.get(id).rows.get(row) ?? boxes.get(id).element;
  drawn = lines.map((line, index) => {
    const {
      d,
      tip: { x, y, way },
    } = paths[index];
    const element = svg(
      "g",
      { class: `line ${line.style}`, "data-layer": layerKey(boxes.get(line.from).layer) },
      svg("path", { class: "target", d }),
      svg("path", { class: "stroke", d }),
      svg("path", { class: "arrowhead", d: `M${x},${y}l${-7 * way},-3.5v7z` }),
    );
    if (line.width) element.style.setProperty("--width", line.width);
    return { line, element, ends: [end(line.from, line.fromRow), end(line.to, line.toRow)] };
  });
  emphasise(() => false);
  return svg(
    "svg",
    { class: "lines", "aria-hidden": "true" },
    drawn.map((each) => each.element),
  );
}

/** Brings forward the lines that are `wanted`. With none, all are shown alike. */
function emphasise(wanted) {
  tip.hidden = true;
  for (const element of stage.querySelectorAll(".emphasised")) element.classList.remove("emphasised");
  const chosen = drawn.filter(wanted);
  for (const { element, ends } of chosen)
    for (const each of [element, ...ends]) each.classList.add("emphasised");
  stage.classList.toggle("emphasising", chosen.length > 0);
}

export const emphasiseLines = (wanted = () => false) => emphasise(({ line }) => wanted(line));

/** Names a line's two ends, which may be out of sight. */
function showTip({ label }, { clientX, clientY }) {
  Object.assign(tip, { textContent: label, hidden: false });
  const left = Math.min(clientX - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 8);
  Object.assign(tip.style, { left: `${Math.max(8, left)}px`, top: `${clientY - tip.offsetHeight - 14}px` });
}

function point(event) {
  const [element, row, card] = [".line", "[data-row]", "[data-card]"].map((each) =>
    event.target.closest(each),
  );
  const line = drawn.find((each) => each.element === element);
  if (line) {
    emphasise((each) => each === line);
    return showTip(line.line, event);
  }
  const atRow = ({ ends }) => ends.includes(row);
  const atCard = ({ ends }) => ends.some((end) => card?.contains(end));
  emphasise(drawn.some(atRow) || row?.matches(".member") ? atRow : atCard);
}

// A finger leaves as soon as it is lifted, so what it tapped stays forward until the next tap.
viewport.addEventListener("pointerover", point);
viewport.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && emphasiseLines());
viewport.addEventListener("pointercancel", () => emphasiseLines());
// A click moves the focus too, and would leave the new diagram dimmed.
stage.addEventListener("focusin", (event) => event.target.matches(":focus-visible") && point(event));
stage.addEventListener("focusout", () => emphasiseLines());
