// The address form: show only the fields that the choices so far call for.
{
  const form = document.getElementById("address-form");
  const BESIDE_JDBC = ["jdbc", "user", "password", "keytab", "ca"];

  const show = () => {
    const embedded = form.elements.engine.value === "embedded";
    const pasted = form.elements.jdbc.value.trim() !== "";
    for (const part of form.querySelectorAll("[data-field]")) {
      if (["name", "engine"].includes(part.dataset.field)) continue;
      const { depends, values } = form.elements[part.dataset.field].dataset;
      const unused = pasted
        ? !BESIDE_JDBC.includes(part.dataset.field)
        : Boolean(depends && !values.split(" ").includes(form.elements[depends].value));
      part.hidden = embedded || unused;
    }
    form.elements.test.hidden = embedded;
  };
  form.addEventListener("change", show);
  form.elements.jdbc.addEventListener("input", show);
  form.addEventListener("input", () => form.querySelector("[role=status]").replaceChildren());
  show();
}
