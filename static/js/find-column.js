// Narrows a list of columns to those that hold what is typed in the box that names it.
document.addEventListener(
  "input",
  (event) => {
    if (!event.target.dataset.narrows) return;
    event.stopPropagation(); // the form around the box has not changed
    const text = event.target.value.trim().toLowerCase();
    for (const row of document.getElementById(event.target.dataset.narrows).children) {
      row.hidden = !(row.dataset.words ?? row.textContent).toLowerCase().includes(text);
    }
  },
  { capture: true },
);
