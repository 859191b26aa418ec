// Brings an element on screen in line with a newer rendering of it. What has not
// changed stays in place, and with it the focus, the caret and the scroll position.
// data-keep marks a control whose state is the browser's alone. The server only says whether to send it.

export function merge(old, next) {
  if (old.isEqualNode(next)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = next.nodeValue;
  } else if (old.hasAttribute("data-keep")) {
    mergeAttributes(old, next, ["name", "form"]);
  } else {
    mergeAttributes(old, next, new Set([...old.getAttributeNames(), ...next.getAttributeNames()]));
    mergeChildren(old, next);
  }
}

function mergeAttributes(old, next, names) {
  for (const name of names) {
    if (name === "hidden" && old.matches("[data-item], [data-none]")) continue; // A filter's doing.
    if (name === "open") continue;
    const value = next.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
}

// Children are paired by id, and those without one in order, by kind. An option
// goes by its value: the browser keeps the element chosen, whatever it comes to say.
function mergeChildren(old, next) {
  const kind = (node) => `${node.nodeName}#${node.nodeName === "OPTION" ? node.value : (node.id ?? "")}`;
  const unpaired = Map.groupBy(old.childNodes, kind);
  const pairs = [...next.childNodes].map((child) => [unpaired.get(kind(child))?.shift(), child]);
  for (const nodes of unpaired.values()) nodes.forEach((node) => node.remove());

  // Moving an element would cost it the focus, so text gives way to it.
  let place = old.firstChild;
  for (const [kept, child] of pairs) {
    if (kept) merge(kept, child);
    while (kept?.nodeType === Node.ELEMENT_NODE && place !== kept && place.nodeType !== Node.ELEMENT_NODE) place = place.nextSibling;
    if (kept === place) place = place.nextSibling;
    else old.insertBefore(kept ?? child, place);
  }
}
