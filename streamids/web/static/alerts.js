import { call } from "./api.js";
import { timelineChart } from "./charts.js";
import { amount, badge, byId, card, count, draw, element, empty, moment, table } from "./elements.js";
import { flowColumns, verdictButtons } from "./labels.js";

const SEVERITIES = ["critical", "high", "medium", "low"];
let severity = "";
// With nothing chosen, the first alert stays on show while the queue moves under it.
let firstShown;

export async function showAlerts(chosen) {
  const search = byId("search").value;
  const found = await call(`alerts?${new URLSearchParams({ search, severity })}`);
  if (search !== byId("search").value) return;
  const id = chosen || (firstShown ??= found.alerts[0]?.id);
  draw(byId("severities"), [found.counts, severity], () => filters(found.counts));
  draw(byId("alert-list"), [found, id, search], () => queue(found, id, search || severity));
  const detail = id ? await call(`alerts/${encodeURIComponent(id)}`) : null;
  if (byId("detail").querySelector("input:focus")) return;
  draw(byId("detail"), [detail, id], () => (detail ? details(detail) : empty(id ? "No such alert." : "Nothing to triage.")));
}

function filters(counts) {
  const filter = (value, name, total) => element("button", {
    class: value, "aria-pressed": severity === value,
    click: () => { severity = value; dispatchEvent(new Event("refresh")); },
  }, `${name} `, element("b", {}, count(total)));
  const all = Object.values(counts).reduce((sum, each) => sum + each, 0);
  return [filter("", "all", all), ...SEVERITIES.map((name) => filter(name, name, counts[name] ?? 0))];
}

function queue({ alerts, total }, chosen, filtered) {
  if (!total) return element("li", {}, empty(filtered ? "No alert matches." : "No alerts. Health shows how far warm-up has come."));
  const rows = alerts.map((alert) => element("li", {}, element("a", {
    href: `#alerts/${encodeURIComponent(alert.id)}`,
    class: `${alert.severity} ${alert.dismissed ? "dismissed" : ""}`,
    "aria-current": alert.id === chosen ? "true" : null,
  },
  element("strong", {}, alert.title),
  element("span", { class: "facts" },
    badge(alert.severity),
    alert.label && badge(alert.label.label),
    element("span", {}, `${count(alert.flows)} ${alert.flows === 1 ? "flow" : "flows"}`),
    element("span", {}, moment(alert.last_time ?? alert.updated))))));
  return [...rows, total > alerts.length && element("li", {}, empty(`${count(total - alerts.length)} more. Search to narrow them.`))];
}

function details(alert) {
  const { label } = alert;
  const facts = [
    alert.direction,
    alert.first_time != null && `${moment(alert.first_time)} to ${moment(alert.last_time)} UTC`,
    alert.likely_class && `likely ${alert.likely_class}`,
    label && `marked ${label.label} by ${label.by ?? "an unnamed producer"} at ${moment(label.time)}`,
    alert.id,
  ];
  const drivers = [
    ["Feature", (driver) => driver.description],
    ["Observed", (driver) => element("b", {}, amount(driver.observed) ?? "–"), "number"],
    ["Expected", (driver) => amount(driver.expected), "number"],
    ["Weight", (driver) => element("progress", { value: driver.share }), "number"],
  ];
  const listing = (title, { count: distinct, top }) => distinct > 0 && element("div", { class: "card" },
    table([[`${title} (${count(distinct)})`, (row) => row.value, "mono"], ["Flows", (row) => count(row.flows), "number"]], top.slice(0, 4)));
  const samples = [
    ...flowColumns((row) => row),
    ["Ids", (row) => element("details", {}, element("summary", {}, row.sensor_id ?? row.id),
      [row.id, row.community_id].map((text) => element("div", {}, text))), "mono"],
  ];
  return [
    element("div", { class: "title-row" }, element("h2", {}, alert.title), verdictButtons(alert.id, label)),
    element("div", { class: "facts" }, badge(alert.severity), badge(alert.status),
      facts.filter(Boolean).map((fact) => element("span", {}, fact))),
    element("p", { class: "summary" }, alert.summary),
    element("div", { class: "columns wide" },
      card("Why it stood out", table(drivers, alert.drivers, "No single feature stands out.")),
      alert.timeline.buckets.length > 0 && card(`Timeline: ${count(alert.flows)} flows`, timelineChart(alert.timeline, alert.severity))),
    element("div", { class: "columns" },
      listing("Sources", alert.sources), listing("Destinations", alert.destinations), listing("Services", alert.services)),
    card("Sample flows", table(samples, alert.samples)),
  ];
}
