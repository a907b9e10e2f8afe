// Building elements. Children are appended as nodes or text, never parsed, so users' text stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value || value === 0) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** `html("a.btn.active", {href}, "text")`. False, null and empty attributes and children are left out. */
export function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = fill(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export const say = (template, values) => interpolate(template, values, true);

/** Without its database. A table of another system keeps its whole name, as `mysql:shop.orders`. */
export const shortName = (table) => (table.includes(":") ? table : table.slice(table.indexOf(".") + 1));

/** A long name that wraps after its underscores, dots and slashes. */
export const breakable = (name) => name.split(/(?<=[_./:])(?!\*)/).map((part) => [part, html("wbr")]);

/** A table's layer. Other systems stand on either side of the warehouse, as if they were layers. */
export function layerOf(table) {
  if (table?.kind === "source") return { key: "source", name: gettext("Source"), position: -Infinity };
  if (table?.kind === "export") return { key: "export", name: gettext("Export"), position: Infinity };
  return table?.layer;
}

export const layerKey = (layer) => layer?.key ?? layer?.name.toLowerCase() ?? "none";

export const layerBadge = (layer) =>
  layer && html("span.badge.layer", { "data-layer": layerKey(layer) }, layer.name);
