// A key presses the control that names it in aria-keyshortcuts, or moves through the rows of the view.

import { stepAlert } from "./alerts.js";
import { refresh, route } from "./refresh.js";

const STEPS = { j: 1, k: -1 };
const IN_THE_QUEUE = { ArrowDown: "j", ArrowUp: "k" };
// In turn, so that a key acts on the alert to which the key before it led.
let pressed = Promise.resolve();

async function press(key) {
  const view = document.querySelector("main > section:not([hidden])");
  if (!view) return;
  if (key in STEPS) return route()[0] === "alerts" ? stepAlert(STEPS[key]) : stepRow(view, STEPS[key]);
  if (view.querySelector("[inert]")) await refresh();
  const selector = `[aria-keyshortcuts="${CSS.escape(key)}"]`;
  const control = document.activeElement.closest("tr")?.querySelector(selector)
    ?? view.querySelector(`${selector}:not(tr *)`) ?? document.querySelector(`header ${selector}`);
  if (control?.matches("input, textarea")) control.focus();
  else control?.click();
}

function stepRow(view, step) {
  const rows = [...view.querySelectorAll("tbody tr")].filter((row) => row.querySelector("a, button"));
  const row = rows[Math.max(rows.indexOf(document.activeElement.closest("tr")) + step, 0)];
  (row?.querySelector("button") ?? row?.querySelector("a"))?.focus();
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = (event.target.closest("#alert-list") && IN_THE_QUEUE[event.key]) || event.key;
  if (!/^[a-z/?]$/.test(key) || (event.repeat && !(key in STEPS))) return;
  event.preventDefault();
  pressed = pressed.then(() => press(key)).catch(reportError);
});
