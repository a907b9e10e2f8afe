// Keeps what is typed on an incident's page through a reload or a refusal, until the timeline shows it.
{
  const user = document.currentScript.dataset.user;
  const squeezed = (text) => text.replace(/\s/g, "");
  const inTimeline = (text) =>
    [...document.querySelectorAll("#entries q")].some((each) => squeezed(each.textContent) === squeezed(text));

  for (const field of document.querySelectorAll("[data-draft]")) {
    const key = `draft ${user} ${field.form.action}`;
    const keep = (sent) => sessionStorage.setItem(key, JSON.stringify({ text: field.value, sent }));
    const draft = JSON.parse(sessionStorage.getItem(key));
    if (draft?.sent && inTimeline(draft.text)) {
      sessionStorage.removeItem(key);
    } else if (draft?.text) {
      field.value = draft.text;
      field.closest("details")?.setAttribute("open", "");
    }
    field.addEventListener("input", () => keep(false));
    field.form.addEventListener("submit", () => keep(true));
  }
}
