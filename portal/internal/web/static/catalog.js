// The forms of mappings, targets, auth profiles and policies.

// data-for="a b": the element is shown while the form's type is one of these.
function showFor(type) {
  for (const element of type.form.querySelectorAll("[data-for]")) {
    element.hidden = !element.dataset.for.split(" ").includes(type.value);
  }
}

// data-rule: the input after the select asks for what the chosen rule needs.
function askFor(rule) {
  rule.nextElementSibling.placeholder = rule.selectedOptions[0].dataset.example ?? "";
}

// An upload replaces any other, and one of several files must be the main one.
function offerMain(upload) {
  const { form } = upload;
  for (const other of form.querySelectorAll("[type=file]")) if (other !== upload) other.value = "";
  if (form.elements.kept) form.elements.kept.checked = false;
  const paths = [...upload.files].map((file) => file.webkitRelativePath || file.name).sort();
  const main = form.elements.main;
  main.replaceChildren(main.options[0], ...paths.map((path) => new Option(path, path)));
  document.getElementById("main-file").hidden = paths.length < 2;
}

document.addEventListener("change", ({ target }) => {
  if (target.name === "type") showFor(target);
  if (target.matches("[data-rule]")) askFor(target);
  if (target.type === "file") offerMain(target);
});

// Going back to a page restores its controls without a change event.
addEventListener("pageshow", () => {
  document.querySelectorAll("select[name=type]").forEach(showFor);
  document.querySelectorAll("[data-rule]").forEach(askFor);
});
