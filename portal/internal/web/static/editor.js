// The toolset editor knows no rules. After each edit it posts the form, and merges
// the server's answer into the page: warnings, problems, previews and all.

import "./create.js";
import { merge } from "./merge.js";
import { answered } from "./picker.js";
import { filter } from "./portal.js";
import { noAnswer, patience, post } from "./send.js";

const form = document.getElementById("editor");
const pause = 200; // milliseconds after a keystroke

let actions = []; // those that the page does not show yet
let timer, request;
let inDoubt = false; // whether the last save has had no answer

const isSave = (action) => action.startsWith("save");
const say = (text) => (document.getElementById("unreachable").textContent = text);

// An edit makes any answer that is under way obsolete, so none can undo what was typed.
function refresh(delay) {
  clearTimeout(timer);
  request?.abort();
  form.setAttribute("aria-busy", "true");
  timer = setTimeout(send, delay);
}

function act(action) {
  actions.push(action);
  form.inert = isSave(action); // A save cannot be called back, so no edit may overtake it.
  refresh(0);
}

// An answer that comes late is still followed, unless there has been an edit since.
async function send() {
  const { signal } = (request = new AbortController());
  const saving = actions.some(isSave);
  const body = new URLSearchParams(new FormData(form));
  for (const action of actions) body.append("do", action);
  const overdue = setTimeout(() => unanswered(saving), patience);
  try {
    const page = await post(form, body, signal);
    if (page && !signal.aborted) show(page, saving);
  } catch {
    if (!signal.aborted) unanswered(saving);
  } finally {
    clearTimeout(overdue);
  }
}

function show(page, saving) {
  const next = page.getElementById("editor");
  if (!next) {
    const reason = page.querySelector("#held h1, main .empty p")?.textContent;
    if (!reason || Number(page.body.dataset.status) >= 500) return unanswered(saving);
    actions = [];
    if (saving) reveal(document.getElementById("held"));
    return release(`${reason.replace(/\.$/, "")}. What you typed is still here.`);
  }
  merge(form, next); // This also ends aria-busy and inert.
  merge(document.getElementById("deletion"), page.getElementById("deletion"));
  showValues();
  actions = [];
  inDoubt &&= !saving;
  say(inDoubt ? "Your last save had no answer, and may have gone through." : "");
  if (saving) form.querySelectorAll(".endpoint-list .problem:not(:empty)").forEach(uncover);
  reveal(document.getElementById(form.dataset.nextFocus));
  answered();
}

// An action, or someone's rename, may have changed what a control holds, which attributes alone do not show.
function showValues() {
  const set = (control, property, value) => control[property] === value || (control[property] = value); // An open list stays as it is.
  for (const control of form.querySelectorAll("input[name], select[name], textarea[name]")) {
    if (control.matches("select")) set(control, "selectedIndex", Math.max(0, [...control.options].findIndex((o) => o.defaultSelected)));
    else if (control.matches("[type=checkbox], [type=radio]")) set(control, "checked", control.defaultChecked);
    else if (control !== document.activeElement) set(control, "value", control.defaultValue);
  }
}

// The other actions stay, so that saving again sends the very same request, which the server carries out once.
function unanswered(saving) {
  actions = actions.filter((action) => !isSave(action));
  inDoubt ||= saving;
  release(inDoubt ? noAnswer : "The server has not answered. What you typed is still here.");
}

function release(message) {
  form.inert = false;
  for (const busy of [form, ...form.querySelectorAll("[aria-busy]")]) busy.removeAttribute("aria-busy");
  say(message);
}

// Ends any filter that hides an element.
function uncover(element) {
  const list = element.closest(".endpoint-list");
  if (!list || element.checkVisibility()) return;
  const search = list.querySelector("[data-filter]");
  search.value = "";
  list.querySelector(".included-only").checked = false;
  filter(search);
}

function reveal(element) {
  if (!element) return;
  uncover(element);
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "nearest" });
}

form.addEventListener("input", ({ target }) => {
  if (target.name) refresh(target.matches("textarea, [type=text], [type=search]") ? pause : 0);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const action = event.submitter?.value ?? "check";
  if (isSave(action)) event.submitter.setAttribute("aria-busy", "true");
  act(action);
});

// A new object goes into the control beside its link, or else to the action that data-create names.
form.addEventListener("created", ({ target: link, detail: name }) => {
  const control = link.closest(".field")?.querySelector("select, input");
  if (!control) return act(`${link.dataset.create} ${name}`);
  control.options?.add(new Option(name, name));
  control.value = name;
  control.focus();
  control.dispatchEvent(new Event("input", { bubbles: true }));
});

form.addEventListener("click", ({ target }) => {
  // What is made in another tab is there to choose on coming back.
  if (target.closest("a[data-import]")) addEventListener("focus", () => form.inert || refresh(0), { once: true });
  const { include, reveal: selector } = target.dataset;
  if (selector) reveal(form.querySelector(selector) ?? document.getElementById("problems"));
  if (!include) return;
  const list = target.closest(".endpoint-list");
  const boxes = list.querySelectorAll(`li:not([hidden]) input[type=checkbox]${list.querySelector(".included-only").checked ? ":checked" : ""}`);
  for (const box of boxes) box.checked = include === "all";
  refresh(0);
});
