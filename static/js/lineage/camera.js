// Pan and zoom, by pointer and keyboard. A stage point `p` is at `scale * (p + pan)` in the viewport.
import { byId } from "./dom.js";

export const LEGIBLE = 0.75; // the smallest scale at which a diagram opens
const LARGEST = 1.15;
const MARGIN = { x: 10, top: 36, bottom: 54 }; // clear of the band labels and the controls
const CARD_MIDDLE = 200; // at most, so that a tall card keeps its title in sight
const [viewport, stage, bands] = ["viewport", "stage", "bands"].map(byId);
let bounds; // of all that is on the stage
let fixed = false;

// The stage has no size, so Panzoom's centre is its origin.
const panzoom = Panzoom(stage, {
  canvas: true,
  cursor: "grab",
  overflow: "clip", // or focusing a card out of sight would scroll the viewport
  minScale: 0.02,
  maxScale: 2,
  handleStartEvent() {},
});

function place(x, y, scale) {
  panzoom.zoom(scale);
  panzoom.pan(x / panzoom.getScale(), y / panzoom.getScale());
}

function moveBy(x, y) {
  const scale = panzoom.getScale();
  panzoom.pan(x / scale, y / scale, { relative: true });
}

function zoomBy(factor) {
  const { left, top, width, height } = viewport.getBoundingClientRect();
  panzoom.zoomToPoint(panzoom.getScale() * factor, { clientX: left + width / 2, clientY: top + height / 2 });
}

/** Where to put the stage's origin along one axis: all in sight if it fits, or else centred on `point`. */
function offset(start, end, point, before, room) {
  if (end - start <= room) return before + (room - start - end) / 2;
  return before + Math.min(-start, Math.max(room - end, room / 2 - point));
}

/** The room that a diagram has in this canvas. */
export const roomIn = (canvas) => ({
  width: canvas.clientWidth - 2 * MARGIN.x,
  height: canvas.clientHeight - MARGIN.top - MARGIN.bottom,
});

const wholeScale = ({ width, height }, room) => Math.min(LARGEST, room.width / width, room.height / height);

/** The height that the canvas needs for these bounds, up to that which it has. */
export function heightFor(wanted, canvas) {
  const scale = Math.max(LEGIBLE, wholeScale(wanted, roomIn(canvas)));
  return Math.min(canvas.clientHeight, Math.ceil(wanted.height * scale) + MARGIN.top + MARGIN.bottom + 24);
}

/** Shows all, unless that takes a scale below `smallest`. Then it shows the whole width, around `point`. */
function fit(smallest = 0, point = { x: 0, y: -Infinity }) {
  const { left, top, width, height } = bounds;
  const room = roomIn(viewport);
  const whole = wholeScale(bounds, room);
  const scale = whole >= smallest ? whole : Math.min(1, room.width / width);
  place(
    offset(left * scale, (left + width) * scale, point.x * scale, MARGIN.x, room.width),
    offset(top * scale, (top + height) * scale, point.y * scale, MARGIN.top, room.height),
    scale,
  );
}

function setFixed(value) {
  fixed = value;
  panzoom.setOptions({ disablePan: fixed, disableZoom: fixed, touchAction: fixed ? "auto" : "none" });
}

/** Holds the stage still at its own size, for a canvas that the page scrolls. */
export function fix() {
  setFixed(false);
  place(MARGIN.x, 0, 1);
  setFixed(true);
}

/** Shows a new diagram whole if that is legible, or else the part around the `focus` box. */
export function frame(all, focus) {
  bounds = all;
  setFixed(false);
  fit(
    LEGIBLE,
    focus && { x: focus.x + focus.width / 2, y: focus.y + Math.min(focus.height / 2, CARD_MIDDLE) },
  );
}

/** Takes new bounds, and keeps the box that was at `before` and is now at `after` level on the screen. */
export function hold(all, before, after) {
  const level = (before.y + panzoom.getPan().y) * panzoom.getScale();
  frame(all);
  moveBy(0, level - (after.y + panzoom.getPan().y) * panzoom.getScale());
}

/** Pans just enough to bring an element into sight. */
function reveal(element) {
  const [inner, outer] = [element.getBoundingClientRect(), viewport.getBoundingClientRect()];
  const shortfall = (start, end) => Math.max(0, start) || Math.min(0, end);
  moveBy(
    shortfall(outer.left + MARGIN.x - inner.left, outer.right - MARGIN.x - inner.right),
    shortfall(outer.top + MARGIN.top - inner.top, outer.bottom - MARGIN.bottom - inner.bottom),
  );
}

const KEYS = {
  ArrowLeft: () => moveBy(80, 0),
  ArrowRight: () => moveBy(-80, 0),
  ArrowUp: () => moveBy(0, 80),
  ArrowDown: () => moveBy(0, -80),
  "+": () => zoomBy(1.25),
  "=": () => zoomBy(1.25),
  "-": () => zoomBy(0.8),
  0: () => fit(),
};

viewport.addEventListener("keydown", (event) => {
  if (fixed || !KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
});
for (const button of document.querySelectorAll(".zoom button"))
  button.addEventListener("click", KEYS[button.dataset.key]);
viewport.addEventListener("wheel", (event) => fixed || panzoom.zoomWithWheel(event));
stage.addEventListener("keyup", (event) => event.key === "Tab" && reveal(event.target));
stage.addEventListener("panzoomchange", ({ detail }) => {
  bands.style.setProperty("--pan", `${detail.x}px`);
  bands.style.setProperty("--scale", detail.scale);
});

// A drag may start on a card, and must not follow the link under it.
let pressed;
viewport.addEventListener("dragstart", (event) => event.preventDefault());
viewport.addEventListener("pointerdown", (event) => (pressed = event));
viewport.addEventListener("click", (event) => {
  if (event.detail && pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) > 5)
    event.preventDefault();
});
