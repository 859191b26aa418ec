// data-once: a page that the browser keeps for its Back button does not keep this.
addEventListener("pagehide", () => document.querySelector("[data-once]")?.replaceChildren());
