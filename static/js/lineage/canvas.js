// Puts cards and lines on the stage, in the arrangement that shows them whole at the largest size.
// A card is `{id, layer, element}`. The element has a head, and may have rows that lines meet.
import * as camera from "./camera.js";
import { byId, html, layerKey } from "./dom.js";
import { layOut } from "./layout.js";
import { drawLines } from "./lines.js";

const [body, canvas, stage, steps] = ["body", "canvas", "stage", "steps"].map(byId);
const GOOD_ENOUGH = 0.95; // a scale
const ABOVE_STEPS = 0.7; // the most that the canvas takes of the height, if the steps are below it
// In order of preference. `tight` cards are shorter, and a tall rank of them is split. `beside` is where the
// steps go. A layout for a smaller `zoom` has more room.
const OPTIONS = [
  {},
  { tight: true },
  { tight: true, beside: true },
  { tight: true, zoom: camera.LEGIBLE + 0.02 },
  { tight: true, zoom: camera.LEGIBLE + 0.02, beside: true },
];
let last = { scene: "", boxes: new Map() };

/**
 * `scene` names what is drawn: while it stays the same, the `anchor` card stays still if all cannot be shown.
 * In a new scene, the `focus` card is kept in sight.
 */
export function drawCanvas(cards, lines, { scene, focus, anchor = focus }) {
  const scrolled = scrollY;
  const options = OPTIONS.filter(({ beside }) => !(beside && steps.hidden));
  const { boxes, paths, bands, bounds, stacked, scale } = arrangeBest(cards, lines, options);
  const inReadingOrder = [...boxes.values()].sort((a, b) => a.x - b.x || a.y - b.y);
  for (const { element, x, y } of inReadingOrder)
    Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
  stage.replaceChildren(drawLines(lines, paths, boxes), ...inReadingOrder.map((box) => box.element));
  byId("bands").replaceChildren(...bands.map(drawBand));

  const [before, after] =
    scene === last.scene && last.width === innerWidth ? [last.boxes.get(anchor), boxes.get(anchor)] : [];
  body.classList.toggle("stacked", Boolean(stacked));
  if (stacked) {
    canvas.style.height = `${bounds.height}px`;
    camera.fix();
    scrollTo({
      top: before && after ? scrolled + after.y - before.y : scrollFor(boxes.get(focus)),
      behavior: "instant",
    });
  } else {
    if (!steps.hidden && !body.matches(".beside"))
      canvas.style.height = `${camera.heightFor(bounds, canvas)}px`;
    if (before && after && scale < camera.LEGIBLE) camera.hold(bounds, before, after);
    else camera.frame(bounds, boxes.get(focus));
  }
  last = { scene, boxes, width: innerWidth };
}

/** How far to scroll the page to have a stacked box in the middle. One that is in sight needs none. */
function scrollFor(box) {
  const { top = 0, height = 0 } = box?.element.getBoundingClientRect() ?? {};
  return !box || top + scrollY + height <= innerHeight
    ? 0
    : top + scrollY - Math.max(0, innerHeight - height) / 2;
}

function arrangeBest(cards, lines, options) {
  let best = { scale: 0 };
  for (const option of options) {
    if (option.zoom <= best.scale) break;
    const { scale, stacked, ...layout } = arrange(cards, lines, option);
    if (stacked && !best.option) return arrange(cards, lines, { tight: true });
    if (stacked || (option.zoom && scale < camera.LEGIBLE)) continue;
    if (scale >= GOOD_ENOUGH) return { scale, ...layout };
    if (scale > best.scale) best = { scale, option };
  }
  return arrange(cards, lines, best.option); // again, since the cards hold the last sizes tried
}

function arrange(cards, lines, { tight = false, beside = false, zoom = 1 }) {
  body.classList.remove("stacked");
  body.classList.toggle("beside", beside);
  stage.classList.toggle("tight", tight);
  canvas.style.height = steps.hidden || beside ? "" : `${100 * ABOVE_STEPS}%`;
  for (const { element } of cards) element.style.width = "";
  stage.replaceChildren(...cards.map((card) => card.element));
  const [boxes, room] = [cards.map(boxOf), camera.roomIn(canvas)];
  const layout = layOut(boxes, lines, { width: room.width / zoom, height: room.height / zoom }, tight);
  const scale = Math.min(room.width / layout.bounds.width, room.height / layout.bounds.height);
  return { ...layout, scale, boxes: new Map(boxes.map((box) => [box.id, box])) };
}

function boxOf(card) {
  const { element } = card;
  const rows = new Map([...element.querySelectorAll("[data-row]")].map((row) => [row.dataset.row, row]));
  let ports;
  const portOf = (part) => ({ middle: part.offsetTop + part.offsetHeight / 2, span: part.offsetHeight - 6 });
  function measure() {
    ports = new Map([["", element.firstChild], ...rows].map(([name, part]) => [name, portOf(part)]));
    box.height = element.offsetHeight;
  }
  function resize(width) {
    element.style.width = `${(box.width = width)}px`;
    return measure;
  }
  const port = (row) => ports.get(row) ?? ports.get("");
  const box = { ...card, rows, port, resize, width: element.offsetWidth + 1 };
  measure();
  return box;
}

/** The bands stay outside the stage, so that they fill the canvas and their labels stay in sight. */
function drawBand({ layer, start, end }) {
  const band = html(
    "div.band",
    { "data-layer": layerKey(layer) },
    html("b", {}, layer?.name ?? gettext("No layer")),
  );
  band.style.setProperty("--start", `${start}px`);
  band.style.setProperty("--length", `${end - start}px`);
  return band;
}
