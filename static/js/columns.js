// Adds a row to the columns of the table form.
document.getElementById("add-column").addEventListener("click", () => {
  const total = document.getElementById("id_columns-TOTAL_FORMS");
  const rows = document.getElementById("columns");
  const row = document.getElementById("empty-column").innerHTML;
  rows.insertAdjacentHTML("beforeend", row.replaceAll("__prefix__", total.value++));
  rows.lastElementChild.querySelector("input").focus();
});

// A mistake may be hundreds of rows down.
document.querySelector("#columns .is-invalid")?.focus();
