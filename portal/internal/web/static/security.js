// data-rows: typing in the last row adds a blank one after it.
document.addEventListener("input", ({ target }) => {
  const last = target.closest("[data-rows]")?.lastElementChild;
  if (!last?.contains(target)) return;
  const blank = last.cloneNode(true);
  for (const control of blank.children) control.value = "";
  last.after(blank);
});

// data-once: neither a reload nor the Back button repeats the post that showed this.
const once = document.querySelector("[data-once]");
if (once) {
  history.replaceState(null, "", location.href);
  addEventListener("pagehide", () => once.replaceChildren());
}
