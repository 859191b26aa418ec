// The toolset editor knows no rules. After each edit it posts the form, and merges
// the server's answer into the page: warnings, problems, previews and all.

import { merge } from "./merge.js";
import { answered } from "./picker.js";
import { post } from "./send.js";

const form = document.getElementById("editor");
const pause = 200; // milliseconds after a keystroke

let actions = []; // those that the page does not show yet
let timer, request;

// An edit makes any answer that is under way obsolete, so none can undo what was typed.
function refresh(delay) {
  clearTimeout(timer);
  request?.abort();
  form.setAttribute("aria-busy", "true");
  timer = setTimeout(send, delay);
}

async function send() {
  const { signal } = (request = new AbortController());
  const body = new URLSearchParams(new FormData(form));
  for (const action of actions) body.append("do", action);
  try {
    const page = await post(form, body, signal);
    if (page && !signal.aborted) show(page);
  } catch {
    if (!signal.aborted) fail("The server did not answer.");
  }
}

function show(page) {
  const next = page.getElementById("editor");
  if (!next) return fail(page.querySelector("main .empty p, #held h1 + p")?.textContent ?? "The server refused the draft.");
  merge(form, next); // This also ends aria-busy and inert.
  if (actions.length > 0) showValues();
  actions = [];
  reveal(document.getElementById(form.dataset.nextFocus));
  answered();
}

// An action may have changed what a control holds, which attributes alone do not show.
function showValues() {
  for (const control of form.querySelectorAll("input[name], select[name], textarea[name]")) {
    if (control.matches("select")) control.selectedIndex = Math.max(0, [...control.options].findIndex((o) => o.defaultSelected));
    else if (control.matches("[type=checkbox], [type=radio]")) control.checked = control.defaultChecked;
    else if (control !== document.activeElement) control.value = control.defaultValue;
  }
}

function fail(reason) {
  actions = [];
  form.inert = false;
  form.removeAttribute("aria-busy");
  document.getElementById("unreachable").textContent = `${reason} What you typed is still here.`;
}

function reveal(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "nearest" });
}

form.addEventListener("input", ({ target }) => {
  if (target.name) refresh(target.matches("textarea, [type=text], [type=search]") ? pause : 0);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const action = event.submitter?.value ?? "check";
  actions.push(action);
  form.inert = action.startsWith("save"); // A save cannot be called back, so no edit may overtake it.
  refresh(0);
});

form.addEventListener("click", ({ target }) => {
  const { include, reveal: selector } = target.dataset;
  if (selector) reveal(form.querySelector(selector));
  if (!include) return;
  const list = target.closest(".endpoint-list");
  const boxes = list.querySelectorAll(`li:not([hidden]) input[type=checkbox]${list.querySelector(".included-only").checked ? ":checked" : ""}`);
  for (const box of boxes) box.checked = include === "all";
  refresh(0);
});
