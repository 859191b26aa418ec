// What lists need besides their search: tables that fit, and a filter that outlasts a visit to a row.
import { filter } from "./portal.js";

// Each cell has the heading of its column, which tables.css shows where rows are cards.
function labelCells() {
  for (const table of document.querySelectorAll(".scroll > table:has(thead)")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => (cell.querySelector(".unseen") ? "" : cell.textContent.trim()));
    for (const cell of table.querySelectorAll("tbody td:not(:first-child)")) {
      const heading = headings[cell.cellIndex];
      if (heading && cell.dataset.label !== heading) cell.dataset.label = heading;
    }
  }
}

// Each table gets the first of tables.css's layouts in which it does not overflow.
function fitTables() {
  labelCells();
  for (const box of document.querySelectorAll(".scroll")) {
    for (box.dataset.fit of ["", "close", "cards"]) if (box.scrollWidth <= box.clientWidth) break;
  }
}
fitTables();
addEventListener("resize", fitTables);
new MutationObserver(fitTables).observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-label"] });

// What is typed into the search of a whole list goes into the address, as the list's other filters do.
const search = document.querySelector("[data-filter=rows]");
if (search) {
  const put = (query) => (search.value ? query.set("filter", search.value) : query.delete("filter"));
  search.value = new URLSearchParams(location.search).get("filter") ?? "";
  filter(search);
  search.addEventListener("input", () => {
    const address = new URL(location);
    put(address.searchParams);
    history.replaceState(history.state, "", address);
  });
  document.querySelector("form.tenant")?.addEventListener("formdata", ({ formData }) => put(formData));
}
