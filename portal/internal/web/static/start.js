// data-tick="all" or "none": the button ticks or unticks the endpoints that its list shows.
document.addEventListener("click", ({ target }) => {
  const { tick } = target.dataset;
  if (!tick) return;
  for (const box of target.closest(".endpoint-list").querySelectorAll("li:not([hidden]) [name=include]")) {
    if (box.checked !== (tick === "all")) box.click();
  }
});
