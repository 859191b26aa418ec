// data-once: a page that the browser keeps for its Back button does not keep this.
addEventListener("pagehide", () => document.querySelectorAll("[data-once]").forEach((secret) => secret.replaceChildren()));
