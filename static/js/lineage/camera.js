// Pan and zoom, by pointer and keyboard. A stage point `p` is at `scale * (p + pan)` in the viewport.
import { byId } from "./dom.js";

const MARGIN = { x: 36, top: 44, bottom: 56 }; // clear of the band labels and the controls
const SCALE = { legible: 0.55, comfortable: 0.8 };
const [viewport, stage, bands] = ["viewport", "stage", "bands"].map(byId);
let everything = [];
let focus; // the point that was last kept in sight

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

export function moveBy(x, y) {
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

function fit(smallest = 0, point = { x: 0, y: -Infinity }) {
  const [left, top] = ["x", "y"].map((axis) => Math.min(...everything.map((box) => box[axis])));
  const right = Math.max(...everything.map((box) => box.x + box.width));
  const bottom = Math.max(...everything.map((box) => box.y + box.height));
  const width = viewport.clientWidth - 2 * MARGIN.x;
  const height = viewport.clientHeight - MARGIN.top - MARGIN.bottom;
  const whole = Math.min(1, width / (right - left), height / (bottom - top));
  const scale = whole >= smallest ? whole : SCALE.comfortable;
  place(
    offset(left * scale, right * scale, point.x * scale, MARGIN.x, width),
    offset(top * scale, bottom * scale, point.y * scale, MARGIN.top, height),
    scale,
  );
}

/** Shows new boxes as a whole if that is legible, or else the part around `point`. */
export function frame(boxes, point) {
  [everything, focus] = [boxes, point];
  fit(SCALE.legible, point);
}

/** Takes new boxes, and keeps the card that was at `before` and is now at `after` still on the screen. */
export function hold(boxes, before, after) {
  [everything, focus] = [boxes, { x: after.x + after.width / 2, y: after.y }];
  panzoom.pan(before.x - after.x, before.y - after.y, { relative: true });
}

/** Pans just enough to bring an element into sight. */
export function reveal(element) {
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
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
});
for (const button of document.querySelectorAll(".zoom button"))
  button.addEventListener("click", KEYS[button.dataset.key]);
viewport.addEventListener("wheel", panzoom.zoomWithWheel);
stage.addEventListener("keyup", (event) => event.key === "Tab" && reveal(event.target));
stage.addEventListener("panzoomchange", ({ detail }) => {
  bands.style.setProperty("--pan", `${detail.x}px`);
  bands.style.setProperty("--scale", detail.scale);
});

// A phone is turned. Its keyboard and address bar change only the height, and must move nothing.
let windowWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== windowWidth && everything.length && viewport.clientWidth) frame(everything, focus);
  windowWidth = innerWidth;
});

// A drag may start on a card, and must not follow the link under it.
let pressed;
viewport.addEventListener("dragstart", (event) => event.preventDefault());
viewport.addEventListener("pointerdown", (event) => (pressed = event));
viewport.addEventListener("click", (event) => {
  if (event.detail && pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) > 5)
    event.preventDefault();
});
