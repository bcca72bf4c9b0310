// Changes only what differs, so that focus, selected text, typing, folds and scrolling outlive a refresh.
// A node with a data-key is the same node wherever it has moved; the others are matched in order.

import { present } from "./elements.js";

const HANDLERS = ["onclick", "onsubmit"];
const PROSE = ["#text", "P", "H2"];
const OWN_STATE = ["open", "data-stacked"];

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
const isSelected = (node) => !getSelection().isCollapsed && getSelection().getRangeAt(0).intersectsNode(node);
const isInUse = (node) => node.contains(document.activeElement) || isSelected(node);

export function draw(parent, children) {
  const wanted = present(children);
  const spare = Map.groupBy(parent.childNodes, identity);
  const pairs = wanted.map((node) => [spare.get(identity(node))?.shift() ?? node, node]);
  for (const node of [...spare.values()].flat()) {
    // A table keeps a row that has left it for as long as someone is using that row.
    const isKept = node.nodeName === "TR" && node.dataset.key && (isInUse(node) || node.querySelector("[open]"));
    if (isKept) pairs.push([node, node]);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [shown, node] of pairs) {
    // Moving a node would drop its focus and selection, so those before it make way.
    while (next !== shown && shown.parentNode === parent && isInUse(shown)) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (shown === next) next = next.nextSibling;
    else parent.insertBefore(shown, next);
    if (shown !== node) update(shown, node);
  }
}

function update(shown, node) {
  if (PROSE.includes(shown.nodeName) && isSelected(shown)) return;
  if (node.nodeType === Node.TEXT_NODE) {
    if (shown.data !== node.data) shown.data = node.data;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!OWN_STATE.includes(name) && !node.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  for (const name of HANDLERS) shown[name] = node[name];
  draw(shown, [...node.childNodes]);
}

// Stacks the tables that would be cut off. One that is stacked stays so until the window changes.
export function fitTables(afresh) {
  const tables = [...document.querySelectorAll(".card > table")];
  if (afresh) tables.forEach((table) => table.removeAttribute("data-stacked"));
  const wide = tables.filter(({ parentNode: card }) => card.scrollWidth > card.clientWidth);
  wide.forEach((table) => table.setAttribute("data-stacked", ""));
}
