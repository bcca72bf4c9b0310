// A model cannot unlearn a label, so the answer to a request is held for a moment in which it can be undone.

import { labelButtons, outcome, saveLabel } from "./actions.js";
import { element } from "./elements.js";

const UNDO_SECONDS = 5;

// By the flow's id. One that is being sent has no timer, and stays until the page shows what Kafka holds.
const answers = new Map();

export function answerControls({ id, label }, redraw) {
  const answer = answers.get(id);
  const forget = () => {
    clearTimeout(answers.get(id)?.timer);
    answers.delete(id);
  };
  const hold = (fields) => {
    forget();
    const held = { fields, redraw, timer: setTimeout(() => send(held), 1000 * UNDO_SECONDS) };
    answers.set(id, held);
    redraw();
  };
  const undo = (event) => {
    // This button is about to go, and the keyboard should stay in its row.
    event.target.closest("tr").querySelector("button").focus();
    forget();
    redraw();
  };
  return [
    labelButtons({ id, label: answer?.fields ?? label }, hold),
    answer?.timer ? element("button", { class: "undo", "aria-keyshortcuts": "z", title: "Key: z", click: undo }, "Undo") : outcome(id),
  ];
}

async function send(answer) {
  clearTimeout(answer.timer);
  answer.timer = null;
  const saved = saveLabel(answer.fields);
  answer.redraw();
  await saved;
  if (answers.get(answer.fields.id) === answer) answers.delete(answer.fields.id);
  answer.redraw();
}

// A page that is hidden may be closed with no further event.
function sendAll() {
  for (const answer of answers.values()) if (answer.timer) send(answer);
}

document.addEventListener("visibilitychange", () => document.hidden && sendAll());
addEventListener("pagehide", sendAll);
