// A picker is a combobox whose options are buttons. portal.js does its filtering. One
// with a name has too many to list, and gets its options from the editor's next answer.

import { filter } from "./portal.js";

const isPicker = (element) => element.matches?.("[role=combobox]");
const listOf = (input) => document.getElementById(input.getAttribute("aria-controls"));
const shown = (input) => [...listOf(input).querySelectorAll("[role=option]:not([hidden])")];
const active = (input) => document.getElementById(input.getAttribute("aria-activedescendant"));

let moved; // the option that the arrow keys have chosen since the last letter
let waiting; // the picker in which Enter was pressed before that answer came

function open(input, option = shown(input)[0]) {
  active(input)?.removeAttribute("aria-selected");
  input.setAttribute("aria-expanded", "true");
  input.setAttribute("aria-activedescendant", option?.id ?? "");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
}

function close(input) {
  waiting = undefined;
  if (input.value) {
    input.value = "";
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }
  input.setAttribute("aria-expanded", "false");
}

// The editor calls this when it has merged an answer.
export function answered() {
  const input = document.activeElement;
  if (!isPicker(input) || input.getAttribute("aria-expanded") !== "true") return;
  filter(input);
  open(input, shown(input).find((option) => option === moved));
  if (waiting === input) active(input)?.click();
  waiting = undefined;
}

document.addEventListener("input", ({ target }) => {
  moved = undefined;
  if (isPicker(target) && target === document.activeElement) open(target);
});
document.addEventListener("focusout", ({ target }) => isPicker(target) && close(target));

// Pressing an option must not take the focus, which would close the list under it.
document.addEventListener("mousedown", (event) => event.target.closest("[role=listbox]") && event.preventDefault());

document.addEventListener("click", ({ target }) => {
  if (isPicker(target)) open(target);
  if (target.closest("[role=option]")) close(target.closest(".picker").querySelector("[role=combobox]"));
});

document.addEventListener("keydown", (event) => {
  const input = event.target;
  if (!isPicker(input)) return;
  const isOpen = input.getAttribute("aria-expanded") === "true";
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    const options = shown(input);
    open(input, isOpen ? options.at((options.indexOf(active(input)) + step) % options.length) : undefined);
    moved = active(input);
  } else if (event.key === "Enter") {
    if (!isOpen) open(input);
    else if (input.name && input.form.hasAttribute("aria-busy")) waiting = input;
    else active(input)?.click();
  } else if (event.key === "Escape") {
    close(input);
  }
});
