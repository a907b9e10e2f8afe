// A job is saved only as it was checked, so "Save" is off while the form says anything else.
{
  const save = document.querySelector("button[name=save]");
  const fields = ["name", "database", "client", "sql"].map((name) => save.form.elements[name]);
  const isChanged = (field) =>
    field.options ? !field.selectedOptions[0].defaultSelected : field.value !== field.defaultValue;

  const update = () => {
    save.disabled = fields.some(isChanged);
    document.getElementById("unchecked").hidden = !save.disabled;
    document.getElementById("draft").classList.toggle("opacity-50", save.disabled);
  };
  save.form.addEventListener("input", update);
  addEventListener("pageshow", update); // going back restores what was typed
}
