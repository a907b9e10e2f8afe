// What every page does: colour its SQL, keep its dates whole, work the top bar, and say when a request of its own fails.
htmx.onLoad((element) => Prism.highlightAllUnder(element));

// Browsers break a date at its hyphens. Most dates are inside sentences, where no template can reach them,
// and a non-breaking hyphen would spoil one that is copied into SQL.
const DATE = /(\d{4}-\d\d-\d\d)/;
htmx.onLoad((element) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) if (DATE.test(walker.currentNode.data)) texts.push(walker.currentNode);
  for (const text of texts.filter((each) => !each.parentElement.closest("pre, textarea, option, svg, .date"))) {
    const whole = document.createElement("span"); // one child for one, in case the parent is a flex box
    const date = (textContent) => Object.assign(document.createElement("span"), { className: "date", textContent });
    whole.append(...text.data.split(DATE).map((part, place) => (place % 2 ? date(part) : part)));
    text.replaceWith(whole);
  }
});

for (const link of document.querySelectorAll(".top nav a")) {
  if (location.pathname.startsWith(link.pathname)) link.setAttribute("aria-current", "page");
}

const menu = document.querySelector(".top .menu");
document.addEventListener("click", ({ target }) => menu.contains(target) || (menu.open = false));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") menu.open = false;
  // By its place too, since a Chinese input method types 、 with that key.
  const slash = event.key === "/" || (event.code === "Slash" && ["、", "Process"].includes(event.key));
  if (!slash || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  document.getElementById("search").focus();
});

// htmx draws nothing for a refusal, so say it beside what was pressed.
document.addEventListener("htmx:responseError", ({ detail: { xhr, elt } }) => {
  if (xhr.status !== 403 || !xhr.getResponseHeader("Content-Type").startsWith("text/plain")) return;
  document.getElementById("refusal")?.remove();
  const note = { id: "refusal", className: "alert alert-danger my-2", role: "alert", textContent: xhr.responseText };
  elt.after(Object.assign(document.createElement("div"), note));
});

// A live page that has lost its server must not look as if all were calm.
const unanswered = new Set();
function heard({ type, detail: { xhr, elt } }) {
  unanswered[type === "htmx:sendError" || xhr.status >= 500 ? "add" : "delete"](elt);
  document.getElementById("stale").hidden = ![...unanswered].some((each) => each.isConnected);
}
document.addEventListener("htmx:sendError", heard);
document.addEventListener("htmx:beforeOnLoad", heard);
