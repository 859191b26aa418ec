// What is typed into a form that posts is kept in the tab's sessionStorage until it is saved or discarded. It comes
// back with its hidden fields, so with the version that it was opened at, and the check for conflicts holds.
//
// data-no-draft            leaves a form out.
// data-draft="name=value"  The form's controls depend on its values. It comes back by being posted with this, which saves nothing.
// data-discard             Following the link drops the page's drafts.

import { merge } from "./merge.js";
import { banner, patience, post } from "./send.js";

const pause = 500; // milliseconds after a keystroke
const prefix = `draft ${document.baseURI} `;
// Done and answers are how the token of a submit begins: of one that has led here, and of one that this page answers.
const { actor, done, answers, status } = document.body.dataset;

// The storage may be full, or forbidden.
function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}
const keys = () => attempt(() => Object.keys(sessionStorage).filter((key) => key.startsWith(prefix))) ?? [];
const load = (key) => attempt(() => JSON.parse(sessionStorage.getItem(key)));
const drop = (key) => attempt(() => sessionStorage.removeItem(key));
const store = (key, draft) => attempt(() => (sessionStorage.setItem(key, JSON.stringify(draft)), true));

const keyOf = (form) => `${prefix}${actor} ${form.getAttribute("action")} ${form.getAttribute("id")}`;
const field = (fields, wanted) => fields.find(([name]) => name === wanted)?.[1];
const without = (fields, ...names) => JSON.stringify(fields.filter(([name]) => !names.includes(name)));

// held.go has the same rule for secrets.
const isSecret = (control) => /^value(-|$)/.test(control.name) || control.type === "password";
const controlsOf = (form) => [...form.elements].filter((c) => c.name && c.matches(":is(input, select, textarea):enabled"));
const isKept = (control) => !isSecret(control) && control.type !== "file" && control.name !== "kept"; // That is an earlier upload.
const isTick = (control) => control.type === "checkbox" || control.type === "radio";
const fieldsOf = (form) => controlsOf(form).filter((c) => isKept(c) && (c.checked || !isTick(c))).map((c) => [c.name, c.value]);
const hasUnkept = (form) => controlsOf(form).some((control) => !isKept(control) && control.value);

function button(text, action) {
  return Object.assign(document.createElement("button"), { type: "button", className: "small", textContent: text, onclick: action });
}

// Gives each control the next value of its name. The events let rows be added, and parts be shown, as for typing.
function fill(form, fields) {
  const byName = Map.groupBy(fields, ([name]) => name);
  for (let controls = controlsOf(form), i = 0; i < controls.length; i++) {
    const control = controls[i];
    if (!isKept(control)) continue;
    const left = byName.get(control.name) ?? [];
    if (isTick(control)) {
      const at = left.findIndex(([, value]) => value === control.value);
      if ((control.checked = at >= 0)) left.splice(at, 1);
    } else {
      const [, value] = left.shift() ?? [, ""];
      if (control.options && ![...control.options].some((option) => option.value === value)) control.add(new Option(value, value));
      control.value = value;
    }
    if (control.closest("[data-rows]") && (control.value || left.length > 0)) {
      control.dispatchEvent(new Event("input", { bubbles: true }));
      controls = controlsOf(form);
    }
    if (control.options && !control.matches("[data-submit]")) control.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

// Has the server draw the form for these values, and reports whether it did.
async function redraw(form, { fields, redrawnBy }) {
  form.inert = true;
  const body = new URLSearchParams([...fields, ...new URLSearchParams(redrawnBy)]);
  const page = await post(form, body, AbortSignal.timeout(patience)).catch(() => undefined);
  form.inert = false;
  const next = page?.getElementById(form.getAttribute("id"));
  if (!next) return false;
  merge(form, next);
  form.reset();
  return true;
}

class Draft {
  #form;
  #key;
  #opened;
  #touched = false;
  #timer;
  // unsaved is set if the form was drawn from what the user typed, and not from what is stored.
  #unsaved;
  #watching = false;

  constructor(form, unsaved) {
    [this.#form, this.#key, this.#opened, this.#unsaved] = [form, keyOf(form), fieldsOf(form), unsaved];
  }

  async start() {
    const form = this.#form;
    const draft = this.#unsaved ? undefined : load(this.#key);
    const typed = (fields) => without(fields, "once", "version", "named-at");
    if (draft && typed(draft.fields) !== typed(this.#opened)) await this.#restore(draft);
    else this.#watching = true;
    this.keep();
    form.addEventListener("input", ({ target }) => {
      this.#touched ||= Boolean(target.name) && !target.matches("[type=search], [role=combobox]");
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.keep(), pause);
    });
    form.addEventListener("sent", () => leaveBy(form));
  }

  async #restore(draft) {
    const stale = field(draft.fields, "version") !== field(this.#opened, "version");
    const discard = button("Discard", () => (this.discard(), location.reload()));
    if (!draft.redrawnBy) fill(this.#form, draft.fields);
    else if (!(await redraw(this.#form, draft))) {
      // It stays as it is, and the form is not watched, which would replace it.
      banner("warn draft", "You have unsaved changes to this, which could not be brought back. Reload the page to try again.", discard);
      return;
    }
    this.#unsaved = this.#watching = true;
    banner("info draft", [
      "These are your unsaved changes.",
      stale ? "Someone has saved this in the meantime." : "",
      draft.partial ? "Files and secrets are not kept: enter them again." : "",
    ].join(" "), discard);
  }

  // Buttons change the editor's hidden draft, with no event. Opening a row only adds controls.
  get #changed() {
    const fields = fieldsOf(this.#form);
    const edited = this.#touched || field(fields, "draft") !== field(this.#opened, "draft");
    return this.#unsaved || (edited && without(fields, "once") !== without(this.#opened, "once"));
  }

  // Stores the form if it has changes, and reports whether it is safe.
  keep() {
    if (!this.#watching) return true;
    const form = this.#form;
    drop(this.#key);
    this.#key = keyOf(form); // It follows a rename.
    return !this.#changed || store(this.#key, {
      actor, page: location.pathname, action: form.getAttribute("action"), redrawnBy: form.dataset.draft, fields: fieldsOf(form), partial: hasUnkept(form),
    });
  }

  // The storage lasts as long as the tab, and only a link or a form shows that the tab is not being closed.
  atRisk(exit) {
    if (!this.#watching || exit === this.#form) return false;
    return !this.keep() || hasUnkept(this.#form) || (this.#changed && !exit);
  }

  stop() {
    this.#watching = false;
  }

  discard() {
    this.stop();
    drop(this.#key);
  }
}

// A draft outlives the address of an object that was renamed or deleted. The server knows which, once it is sent the draft.
function offer(key) {
  const { action, fields, redrawnBy } = load(key);
  const form = Object.assign(document.createElement("form"), { method: "post", action });
  for (const [name, value] of [...fields, ...new URLSearchParams(redrawnBy)]) {
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
  const shown = banner("info draft", "You have unsaved changes to this. It may have been renamed or deleted.",
    button("Go on with them", () => form.submit()), button("Discard", () => (drop(key), shown.remove())));
  shown.append(form);
}

const forms = [...document.querySelectorAll("main form[method=post]:not([data-no-draft])")];
const isEditable = (form) => controlsOf(form).some((control) => control.type !== "hidden");
const keyOfSubmit = (start) => start && keys().find((key) => field(load(key)?.fields ?? [], "once")?.startsWith(start));

// Returns the form in which this page goes on with the one that it answers, and settles that one's draft.
function successor() {
  const key = keyOfSubmit(answers);
  const refused = Number(status) >= 400;
  const moved = refused ? "#edited, [data-draft]" : "[data-draft]"; // to the address of a renamed or new object
  const next = key && (forms.find((form) => keyOf(form) === key) ?? forms.find((form) => form.matches(moved)));
  const asking = [...document.forms].find((form) => !isEditable(form) && form.getAttribute("action") === load(key)?.action)?.elements.once
    ?? document.querySelector("#held [name=once]");
  if (key && asking) { // The draft ends when what this page asks for is done.
    const draft = load(key);
    store(key, { ...draft, fields: draft.fields.map(([name, value]) => [name, name === "once" ? asking.value : value]) });
  } else if (key && (next || !refused)) {
    drop(key);
  }
  return next;
}

drop(keyOfSubmit(done));
const continued = successor();
const drafts = forms.filter(isEditable).map((form) => new Draft(form, form === continued));
for (const draft of drafts) draft.start();
if (status === "404" && !answers) keys().filter((key) => load(key)?.actor === actor && load(key).page === location.pathname).forEach(offer);

let exit; // the link or form by which the page is being left
function leaveBy(element) {
  exit = element;
  setTimeout(() => (exit = undefined), 1000); // It may not leave after all.
}

addEventListener("click", ({ target, ctrlKey, metaKey, shiftKey, defaultPrevented }) => {
  const link = target.closest("a[href]:not([target])");
  if (!link || ctrlKey || metaKey || shiftKey || defaultPrevented) return;
  leaveBy(link);
  if (link.matches("[data-discard]")) for (const draft of drafts) draft.discard();
});

addEventListener("submit", ({ target: form, defaultPrevented }) => {
  if (defaultPrevented) return;
  if (!form.closest("#held")) leaveBy(form);
  if (!form.matches("[data-sign-out]")) return;
  for (const draft of drafts) draft.stop();
  keys().forEach(drop);
});

addEventListener("beforeunload", (event) => drafts.some((draft) => draft.atRisk(exit)) && event.preventDefault());

// A tab in the background may be unloaded without notice.
document.addEventListener("visibilitychange", () => drafts.forEach((draft) => draft.keep()));

// If the browser keeps the page and shows it again, its drafts may have been saved meanwhile.
addEventListener("pagehide", () => {
  for (const draft of drafts) draft.keep(), draft.stop();
});
