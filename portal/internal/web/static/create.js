// data-create: the link leads to the form of a new object. That is shown in a dialog, so the page stays as
// it is. Once the object is saved, the link gets a "created" event, whose detail is the object's name.

import "./catalog.js";
import { isDone, noAnswer, patience } from "./send.js";

const dialogs = new WeakMap(); // by link. One that is closed keeps what was typed in it.

const element = (name, properties) => Object.assign(document.createElement(name), properties);

// Returns the content of the page that answers, or nothing if the object is saved. Any other redirect leads to signing in.
async function request(address, options) {
  const response = await fetch(address, { ...options, signal: AbortSignal.timeout(patience) });
  if (isDone(response)) return undefined;
  const content = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("main");
  if (!content || response.redirected) throw new Error(`status ${response.status}`);
  return content;
}

// The page behind has controls with the same IDs.
function show(dialog, content) {
  for (const attribute of ["id", "for", "aria-describedby", "aria-labelledby"]) {
    for (const node of content.querySelectorAll(`[${attribute}]`)) node.setAttribute(attribute, node.getAttribute(attribute).replace(/\S+/g, "new-$&"));
  }
  content.querySelector(".crumb")?.remove();
  for (const link of content.querySelectorAll("a")) {
    if (link.closest(".savebar")) link.replaceWith(element("button", { type: "button", textContent: link.textContent, onclick: () => dialog.close() }));
    else link.target = "_blank";
  }
  dialog.ariaLabel = content.querySelector("h1")?.textContent;
  dialog.replaceChildren(...content.childNodes);
  dialog.querySelector("[data-focus], input[type=text]")?.focus();
}

function warn(dialog, ...content) {
  dialog.querySelector(".unanswered")?.remove();
  const banner = element("p", { className: "banner warn unanswered", role: "alert", tabIndex: -1 });
  banner.append(...content);
  dialog.prepend(banner);
  banner.focus();
}

async function submit(link, dialog, { target: form, submitter }) {
  const body = new URLSearchParams(new FormData(form, submitter));
  submitter?.setAttribute("aria-busy", "true");
  try {
    const content = await request(form.getAttribute("action"), { method: "POST", body });
    if (content) return show(dialog, content);
    dialog.close();
    if (dialogs.delete(link)) link.dispatchEvent(new CustomEvent("created", { bubbles: true, detail: body.get("name").trim() }));
  } catch {
    warn(dialog, noAnswer);
  } finally {
    submitter?.removeAttribute("aria-busy");
  }
}

async function load(link, dialog) {
  dialog.replaceChildren(element("p", { className: "muted", textContent: "Loading…" }));
  const content = await request(link.href, { redirect: "manual" }).catch(() => undefined);
  if (content?.querySelector("form")) return show(dialog, content);
  dialog.replaceChildren(element("button", { textContent: "Close", onclick: () => dialog.close() }));
  warn(dialog, "The form could not be loaded. Your session may have ended. ", element("a", { href: link.href, target: "_blank", textContent: "Open it in a new tab" }));
}

function dialogFor(link) {
  const dialog = element("dialog", { className: "create", onclose: () => dialog.open || dialog.remove() });
  dialog.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(link, dialog, event);
  });
  dialog.addEventListener("input", () => dialog.toggleAttribute("data-typed", true));
  dialogs.set(link, dialog);
  return dialog;
}

// No draft holds what is typed in a dialog.
addEventListener("beforeunload", (event) => document.querySelector("dialog[open][data-typed]") && event.preventDefault());

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-create]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const dialog = dialogs.get(link) ?? dialogFor(link);
  document.body.append(dialog);
  dialog.showModal();
  if (!dialog.querySelector("form") || dialog.dataset.address !== link.href) load(link, dialog); // The tenant may have changed.
  dialog.dataset.address = link.href;
});
