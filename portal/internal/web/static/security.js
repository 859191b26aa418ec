// data-once: neither a reload nor the Back button repeats the post that showed this.
const once = document.querySelector("[data-once]");
if (once) {
  history.replaceState(null, "", location.href);
  addEventListener("pagehide", () => once.replaceChildren());
}
