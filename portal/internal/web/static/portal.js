// What every page shares. Behaviour is asked for with data- attributes.

// data-submit: changing the control submits its form.
document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit]")) target.form.requestSubmit();
});

// data-confirm="Question?": the button asks before it submits.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// What an element says of its subject, which leaves out what can be done with it.
function textOf(element) {
  const describes = (node) => !node.matches?.("button, .button, .actions, select");
  return [...element.childNodes].filter(describes).map((node) => node.nodeValue ?? textOf(node)).join(" ");
}

// data-filter="id": typing hides each [data-item] of that element that lacks one of the
// words, and shows its [data-none] when none is left.
export function filter(input) {
  const list = input.dataset.filter && document.getElementById(input.dataset.filter);
  if (!list) return;
  const words = input.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const item of list.querySelectorAll("[data-item]")) {
    const text = (item.dataset.item || textOf(item)).toLowerCase();
    item.hidden = !words.every((word) => text.includes(word));
    if (!item.hidden) shown++;
  }
  for (const none of list.querySelectorAll("[data-none]")) none.hidden = shown > 0;
}
document.addEventListener("input", ({ target }) => filter(target));

// data-suggest="link": the input's datalist has the names that the link finds for what is typed.
let suggesting;
async function suggest({ target: input }) {
  if (!input.dataset?.suggest) return;
  suggesting?.abort();
  const { signal } = (suggesting = new AbortController());
  const url = new URL(input.dataset.suggest, document.baseURI);
  url.searchParams.set("search", input.value);
  const names = await fetch(url, { signal }).then((response) => response.json()).catch(() => []); // A name can still be typed.
  if (!signal.aborted) input.list.replaceChildren(...names.map((name) => new Option(name, name)));
}
document.addEventListener("focusin", suggest);
document.addEventListener("input", suggest);

// data-rows: typing in the last row adds a blank one after it.
document.addEventListener("input", ({ target }) => {
  const last = target.closest("[data-rows]")?.lastElementChild;
  if (!last?.contains(target)) return;
  const blank = last.cloneNode(true);
  for (const control of blank.children) control.value = "";
  last.after(blank);
});

// Enter in a filter must not submit the form around it.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.dataset?.filter) event.preventDefault();
});

document.addEventListener("click", async (event) => {
  // data-copy="id": the button copies that element's text.
  const button = event.target.closest("[data-copy]");
  if (button) {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    if (!navigator.clipboard) return; // Without HTTPS, the selection is all that can be offered.
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  }
  if (event.target.closest("[data-skip]")) {
    event.preventDefault();
    document.getElementById("main").focus();
  }
});

// On a narrow screen the menu scrolls sideways, and opens at the present section.
const current = document.querySelector(".sidebar [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft - 48;

// data-focus: the page opens at this element.
document.querySelector("[data-focus]")?.focus();
