// The queue. Its highlighted row, the pane and the address always name the same alert.

import { call } from "./api.js";
import { details } from "./detail.js";
import { draw } from "./draw.js";
import { badge, byId, choice, element, empty, facts } from "./elements.js";
import { count, counted, moment } from "./format.js";
import { address, refresh, route } from "./refresh.js";

const FILTERS = {
  severity: { critical: "critical", high: "high", medium: "medium", low: "low" },
  state: { new: "new", acknowledged: "acknowledged", resolved: "resolved", dismissed: "dismissed", noted: "with notes" },
};
const POINTING_MILLISECONDS = 3000;

const filters = { search: "", severity: "", state: "" };
let shown = [], shownId, isRefiltered = false, pointedAt = -Infinity;

export async function loadAlerts(named = shownId) {
  const found = await call(`alerts?${new URLSearchParams(filters)}`);
  const isListed = found.alerts.some((alert) => alert.id === named);
  const id = named && (isListed || !isRefiltered) ? named : found.alerts[0]?.id;
  const alert = id && await call(`alerts/${encodeURIComponent(id)}`);
  return ({ loading }) => {
    if (id !== route()[1]) history.replaceState(null, "", address("alerts", id));
    shown = isRefiltered ? found.alerts : steadied(found.alerts, alert);
    const isAnother = id !== shownId;
    [shownId, isRefiltered] = [id, false];
    draw(byId("severities"), choices("severity", found.counts, "all"));
    draw(byId("states"), choices("state", found.states, "any state"));
    draw(byId("alert-list"), rows(found.total, loading));
    draw(byId("detail"), alert ? details(alert) : empty(loading ? "Loading…" : id ? "No such alert." : "No alert to show."));
    byId("detail").inert = false;
    if (isAnother) byId("detail").scrollTop = 0;
  };
}

// The chosen alert keeps its place whatever becomes of it, and nothing moves while the pointer is choosing.
function steadied(alerts, chosen) {
  const places = new Map(shown.map(({ id }, place) => [id, place]));
  if (performance.now() - pointedAt < POINTING_MILLISECONDS) {
    const current = new Map(alerts.map((alert) => [alert.id, alert]));
    alerts = [...shown.map((alert) => current.get(alert.id) ?? alert), ...alerts.filter(({ id }) => !places.has(id))];
  }
  if (!chosen) return alerts;
  const listed = alerts.findIndex(({ id }) => id === chosen.id);
  const row = { ...alerts[listed], ...chosen };
  const isSetAside = listed < 0 || !["new", "acknowledged"].includes(chosen.state);
  const place = isSetAside ? places.get(chosen.id) ?? listed : listed;
  return alerts.filter(({ id }) => id !== chosen.id).toSpliced(Math.max(place, 0), 0, row);
}

function filter(name, value) {
  filters[name] = value;
  byId("detail").inert = isRefiltered = true;
  refresh();
}

function choices(name, counts, everything) {
  const total = Object.entries(counts).reduce((sum, [value, each]) => sum + (value === "noted" ? 0 : each), 0);
  return Object.entries({ "": everything, ...FILTERS[name] }).map(([value, text]) =>
    choice(text, count(value ? counts[value] ?? 0 : total), filters[name] === value, () => filter(name, value), value));
}

function rows(total, loading) {
  const note = (text) => element("li", {}, empty(text));
  if (loading && !shown.length) return note("Loading…");
  if (!shown.length) return note(Object.values(filters).some(Boolean) ? "No alert matches." : "No alerts. Health shows how far warm-up has come.");
  return [shown.map(row), total > shown.length && note(`${count(total - shown.length)} more. Search to narrow them.`)];
}

function row(alert) {
  const isChosen = alert.id === shownId;
  const link = { href: address("alerts", alert.id), class: `${alert.severity} is-${alert.state}`, "aria-current": isChosen || null };
  // One stop for Tab, so that the pane's buttons come next.
  return element("li", { "data-key": alert.id }, element("a", { ...link, tabindex: isChosen ? 0 : -1 },
    element("strong", {}, alert.title),
    facts(
      badge(alert.severity),
      alert.state !== "new" && badge("state", alert.state),
      alert.returned && badge("critical", alert.returned),
      alert.label && badge(alert.label.label),
      alert.host_kinds > 1 && badge("kinds", `${alert.host_kinds} kinds`),
      alert.site,
      alert.flows > 0 && counted(alert.flows, "flow"),
      alert.notes > 0 && counted(alert.notes, "note"),
      moment(alert.last_time ?? alert.updated))));
}

export async function stepAlert(step) {
  const next = shown[shown.findIndex(({ id }) => id === shownId) + step];
  if (!next) return;
  history.replaceState(null, "", address("alerts", next.id));
  byId("detail").inert = true;
  await refresh();
  byId("alert-list").querySelector("[aria-current]")?.focus();
}

byId("search").addEventListener("input", (event) => filter("search", event.target.value));
byId("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.target.blur();
  refresh().then(() => byId("alert-list").querySelector("[aria-current]")?.focus());
});
byId("alert-list").addEventListener("pointermove", () => { pointedAt = performance.now(); });
byId("alert-list").addEventListener("pointerleave", () => { pointedAt = -Infinity; });
// On a narrow window the pane is below the queue.
byId("alert-list").addEventListener("click", () => byId("detail").scrollIntoView());
addEventListener("hashchange", () => { byId("detail").inert = route()[1] !== shownId; });
