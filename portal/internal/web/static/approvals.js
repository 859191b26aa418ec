// data-seconds-left="n": the element counts down, from when the page was made.
const opened = Date.now();
const units = [["day", 86400], ["hour", 3600], ["minute", 60]];

function timeLeft(seconds) {
  if (seconds <= 0) return "Expired";
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  const n = Math.floor(seconds / size);
  return `${n} ${unit}${n === 1 ? "" : "s"} left`;
}

setInterval(() => {
  for (const clock of document.querySelectorAll("[data-seconds-left]")) {
    const seconds = clock.dataset.secondsLeft - Math.floor((Date.now() - opened) / 1000);
    clock.textContent = timeLeft(seconds);
    if (seconds <= 0) for (const button of document.querySelectorAll(".verdict button")) button.disabled = true;
  }
}, 1000);
