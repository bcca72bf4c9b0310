// The controls that write to Kafka: triage, notes and labels.

import { call } from "./api.js";
import { byId, element } from "./elements.js";
import { refresh } from "./refresh.js";

const CHANGES = [["acknowledged", "Acknowledge", "a"], ["resolved", "Resolve", "r"], ["dismissed", "Dismiss", "d"], ["new", "Reopen", "u"]];

// By the id of the alert or flow.
const saving = new Map(), outcomes = new Map();

export const analyst = () => byId("analyst").value.trim() || "console";

export function outcome(id) {
  const { text, failed } = saving.has(id) ? { text: "Saving…" } : outcomes.get(id) ?? {};
  return element("span", { role: "status", class: failed ? "outcome failure" : "outcome", "data-outcome": id }, text);
}

// Saves of one id go in turn, and one that is already on its way is not sent again.
function save(path, fields) {
  const { id } = fields, text = JSON.stringify(fields), earlier = saving.get(id);
  if (earlier?.text === text) return false;
  const done = Promise.resolve(earlier?.done).then(async () => {
    const failure = await call(path, { ...fields, by: analyst() }).then(() => null, (error) => error);
    outcomes.set(id, { text: failure ? `Not saved: ${failure.message}` : "Saved", failed: Boolean(failure) });
    // Until the page shows it, a second click would look like a first.
    if (!failure) await refresh();
    if (saving.get(id).done === done) saving.delete(id);
    showOutcome(id);
    return !failure;
  });
  saving.set(id, { text, done });
  showOutcome(id);
  return done;
}

function showOutcome(id) {
  const { className, textContent } = outcome(id);
  for (const shown of document.querySelectorAll(`[data-outcome="${CSS.escape(id)}"]`)) Object.assign(shown, { className, textContent });
}

const button = (text, key, attributes) =>
  element("button", { type: "button", "aria-keyshortcuts": key, title: `Key: ${key}`, ...attributes }, text);

export function triageButtons({ id, state, severity }) {
  return element("div", { class: "buttons", role: "group", "aria-label": "Triage" }, CHANGES.map(([to, text, key]) => button(text, key, {
    [to === "new" ? "aria-disabled" : "aria-pressed"]: state === to,
    click: () => void ((state !== to || saving.has(id)) && save("triage", { id, state: to, severity })),
  })));
}

export function noteForm({ id }) {
  const submit = async (event) => {
    event.preventDefault();
    const { note } = event.target.elements, text = note.value;
    if (text.trim() && await save("triage", { id, note: text }) && note.value === text) note.value = "";
  };
  return element("form", { class: "buttons note", submit },
    element("input", { name: "note", placeholder: "Add a note", "aria-label": "Note", "aria-keyshortcuts": "n", maxlength: 10000, autocomplete: "off" }),
    element("button", {}, "Add note"));
}

export const saveLabel = (fields) => save("labels", fields);

export function labelButtons({ id, label: current }, give = saveLabel) {
  const send = (label, named = null) => {
    const isRepeat = current?.label === label && current.attack_class === named && !saving.has(id);
    if (!isRepeat) give({ id, label, attack_class: named });
  };
  const submit = (event) => {
    event.preventDefault();
    send("attack", event.target.elements.named.value.trim() || null);
  };
  return element("form", { class: "buttons labels", "aria-label": "Teach the detector", submit },
    button("Benign", "b", { class: "benign", "aria-pressed": current?.label === "benign", click: () => send("benign") }),
    button("Attack", "x", { class: "attack", "aria-pressed": current?.label === "attack", type: "submit" }),
    element("input", {
      name: "named", placeholder: "Attack class", "aria-label": "Attack class (optional)", "aria-keyshortcuts": "c",
      maxlength: 100, value: current?.attack_class,
    }));
}
