// Submitting forms. The server sees to it that a second submit does nothing twice, so none is blocked here.

export const patience = 20_000; // milliseconds until it is said that no answer has come
export const noAnswer = "No answer has come, so it is not known whether this was done. You can submit it again as it is: nothing is done twice.";
const main = document.getElementById("main");

// Puts a line of text, and any buttons, at the top of the page.
export function banner(classes, text, ...buttons) {
  const element = Object.assign(document.createElement("div"), { className: `banner ${classes}`, role: "status" });
  element.append(Object.assign(document.createElement("span"), { textContent: text }), ...buttons);
  main.prepend(element);
  return element;
}

// Reports whether an answer says that its form was carried out. A proxy's redirect to its sign-in does not.
export const isDone = (response) => response.redirected && new URL(response.url).searchParams.has("done");

// Gives the page another address, for Back and reloading to fetch.
function takeAddress(link) {
  document.querySelector("base").href = document.baseURI; // It is relative to the address that goes.
  history.replaceState(null, "", `./${link}`);
}

// Posts a body to a form's address, and returns the page that answers. If that is a redirect, the browser goes
// there, and nothing is returned. If it holds the form, as when the session has ended, its way on is shown here too.
export async function post(form, body, signal) {
  const response = await fetch(form.getAttribute("action"), { method: "POST", body, signal, headers: { "X-Requested-With": "fetch" } });
  if (isDone(response)) {
    form.dispatchEvent(new Event("sent"));
    return location.assign(response.url);
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const action = page.getElementById(form.getAttribute("id"))?.getAttribute("action");
  if (action && action !== form.getAttribute("action")) takeAddress(action); // Its object has been renamed, or created.
  const held = page.getElementById("held")?.cloneNode(true);
  document.getElementById("held")?.remove();
  if (held) {
    held.classList.add("above");
    main.prepend(held);
    // The form's own button still has all of it, however large.
    if (held.hasAttribute("data-reload")) held.querySelector("form > p").remove();
    form.elements.once.value = held.querySelector("[name=once]").value; // Either form's submit then ends the draft.
    held.addEventListener("submit", () => form.dispatchEvent(new Event("sent")));
  }
  return page;
}

let timer;
function idle() {
  clearTimeout(timer);
  document.getElementById("unanswered")?.remove();
  for (const button of document.querySelectorAll("button[aria-busy]")) button.removeAttribute("aria-busy");
}

// On the window, this comes after the listeners that may prevent the submit.
addEventListener("submit", ({ target: form, submitter, defaultPrevented }) => {
  if (defaultPrevented || form.getAttribute("method") !== "post") return;
  idle();
  submitter?.setAttribute("aria-busy", "true");
  timer = setTimeout(() => {
    idle();
    Object.assign(banner("warn", noAnswer), { id: "unanswered" }).scrollIntoView({ block: "nearest" });
  }, patience);
});

// The answer to a POST takes the address of a page, so that Back and reloading post nothing.
const { page } = document.body.dataset;
if (page !== undefined && !document.querySelector("[data-reload]")) takeAddress(page);

// A page that the browser has kept would show old values, and old notices.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
