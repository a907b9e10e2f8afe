// The rule form: show only the chosen kind's fields, and add a pressed column to the field last used.
{
  const form = document.getElementById("rule-form");
  const fields = form.elements;
  const sides = { own: [fields.columns, fields.value, fields.query, fields.must, fields.where], other: [fields.other_columns, fields.other_where] };
  const counts = [fields.count_min, fields.count_max];
  const otherBounds = [...form.querySelectorAll("input[type=number]")].filter((bound) => !counts.includes(bound));
  const [trial, outdated] = ["trial", "trial-outdated"].map((id) => document.getElementById(id));
  let lastUsed;
  let kind = fields.kind.value;

  // The usual count of a kind is proposed until someone types a count, and only while there is no other bound.
  const USUAL = { row_count: ["1", ""], cross_table: ["0", "0"], cross_sum: ["0", "0"], metric: ["", ""] };
  const usualCount = () => USUAL[kind] ?? ["", "0"];
  const countIs = (ends) => counts.every((count, end) => count.value === ends[end]);
  const hasOtherBound = () => fields.learned.checked || otherBounds.some((bound) => bound.value);
  let proposing = !("saved" in form.dataset) && (countIs(["", ""]) || (countIs(usualCount()) && !hasOtherBound()));

  const showParts = () => {
    for (const part of form.querySelectorAll("[data-kinds]")) {
      part.hidden = !part.dataset.kinds.split(" ").includes(fields.kind.value);
    }
    for (const part of form.querySelectorAll("[data-shape]")) part.hidden = part.dataset.shape !== fields.shape.value;
  };

  const proposeBounds = () => {
    if (proposing) [fields.count_min.value, fields.count_max.value] = hasOtherBound() ? ["", ""] : usualCount();
  };

  const addColumn = (column, side) => {
    const visible = sides[side].filter((field) => !field.closest("[hidden]"));
    const target = visible.includes(lastUsed) ? lastUsed : visible[0];
    const single = fields.kind.value === "cross_sum" || (fields.kind.value === "value_range" && fields.shape.value !== "condition");
    if (target.type === "textarea") target.setRangeText(`${column} `, target.selectionStart, target.selectionEnd, "end");
    else target.value = target.value.trim() && !single ? `${target.value.trim()}, ${column}` : column;
    target.focus();
    target.dispatchEvent(new Event("input", { bubbles: true }));
  };

  form.addEventListener("input", ({ target }) => {
    if (counts.includes(target)) proposing = false;
    if (target === fields.kind) {
      lastUsed = null;
      proposing ||= countIs(usualCount());
      kind = fields.kind.value;
    }
    proposeBounds();
    if (![fields.name, fields.description, fields.blocking].includes(target)) outdated.hidden = !trial.querySelector(".card");
    showParts();
  });
  form.addEventListener("focusin", ({ target }) => {
    if (Object.values(sides).flat().includes(target)) lastUsed = target;
  });
  form.addEventListener("click", ({ target }) => {
    if (target.dataset.column) addColumn(target.dataset.column, target.closest("[data-side]").dataset.side);
    if (target.matches("[hx-target='#trial']")) outdated.hidden = true;
  });
  showParts();
  proposeBounds();
}
