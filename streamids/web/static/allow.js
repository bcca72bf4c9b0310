// Makes an allow rule from an alert. It can be saved only as it was previewed.

import { analyst } from "./actions.js";
import { call } from "./api.js";
import { draw } from "./draw.js";
import { badge, byId, element } from "./elements.js";
import { count, counted } from "./format.js";

const dialog = byId("allow"), form = dialog.querySelector("form"), saveButton = byId("allow-save");
let subject, previewed;

const conditions = () => Object.fromEntries([...new FormData(form)]
  .map(([name, value]) => [name, value.trim()])
  .filter(([name, value]) => value && name !== "reason" && name !== "days" && !(name === "side" && !form.elements.network.value.trim())));

const say = (text, kind, ...more) => draw(byId("allow-preview"), [element("p", { class: kind }, text), more]);

export async function proposeRule(alert) {
  subject = alert;
  form.reset();
  saveButton.disabled = true;
  say("Loading…");
  try {
    const rule = await call(`alerts/${encodeURIComponent(alert.id)}/rule`);
    for (const [name, value] of Object.entries(rule)) form.elements[name].value = value;
    preview();
  } catch (error) {
    say(error.message, "failure");
  }
  dialog.showModal();
}

async function preview() {
  const rule = (previewed = conditions());
  saveButton.disabled = true;
  try {
    const { total, ids, alerts } = await call("rules/preview", { rule });
    if (previewed !== rule) return;
    say(`It would silence ${counted(total, "alert")} in the queue${ids.includes(subject.id) ? ", this one included" : ", but not all of this one"}.`, null,
      element("ul", {},
        alerts.map((alert) => element("li", {}, badge(alert.severity), ` ${alert.title}`)),
        total > alerts.length && element("li", {}, `and ${count(total - alerts.length)} more`)));
    saveButton.disabled = false;
  } catch (error) {
    if (previewed === rule) say(error.message, "failure");
  }
}

form.addEventListener("input", (event) => ["reason", "days"].includes(event.target.name) || preview());
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { reason, days } = form.elements;
  const expires = days.value ? new Date(Date.now() + days.value * 86_400_000).toJSON() : null;
  saveButton.disabled = true;
  say("Saving…");
  try {
    const { id } = await call("rules", { rule: { ...previewed, reason: reason.value.trim(), expires }, by: analyst() });
    say(`Saved as ${id}. It takes effect once a worker has read it. To end it:`, null, element("code", {}, `streamids allow remove ${id}`));
  } catch (error) {
    say(`Not saved: ${error.message}`, "failure");
    saveButton.disabled = false;
  }
});
