// One alert: its evidence, and what can be done about it.

import { labelButtons, noteForm, outcome, triageButtons } from "./actions.js";
import { proposeRule } from "./allow.js";
import { badge, card, element, facts, figure, table } from "./elements.js";
import { amount, count, moment } from "./format.js";
import { flowColumns, hostLink, linked } from "./links.js";
import { address } from "./refresh.js";

const DRIVERS = [
  ["Feature", (driver) => driver.description],
  ["Observed", (driver) => element("b", {}, amount(driver.observed) ?? "–"), "number"],
  ["Expected", (driver) => amount(driver.expected), "number"],
  ["Weight", (driver) => element("progress", { value: driver.share }), "number"],
];
const RETURNS = { escalated: "It is more severe than when it was last looked at.", recurred: "It went on after it was resolved." };
const SHOWN_IN_A_LISTING = 4;

export function details(alert) {
  const { label, site, technique } = alert;
  const domains = [...alert.names.top, ...alert.destinations.top].map(({ value }) => value);
  const samples = [
    ...flowColumns((row) => row, site),
    ["Ids", (row) => element("details", {}, element("summary", {}, row.sensor_id ?? row.id),
      [row.id, row.community_id].map((text) => element("div", {}, text))), "mono"],
  ];
  const notices = [RETURNS[alert.returned], alert.ended && [alert.ended, alert.part_of && [" ", element("a", { href: address("alerts", alert.part_of) }, "Show it")]],
    alert.refusal && `The worker refused a label: ${alert.refusal}.`];
  return element("div", { class: `stack ${alert.severity}`, "data-key": alert.id },
    element("h2", {}, linked(alert.title, site, domains)),
    facts(
      badge(alert.severity), badge("state", alert.state), alert.status === "open" ? "ongoing" : "quiet",
      site && `site ${site}`, alert.direction,
      alert.first_time != null && `${moment(alert.first_time)} to ${moment(alert.last_time)} UTC`,
      technique && `ATT&CK ${technique.id} ${technique.name}`,
      alert.likely_class && `likely ${alert.likely_class}`,
      alert.id),
    toolbar(alert),
    element("div", { class: "notices", "data-key": "notices" }, notices.filter(Boolean).map((text) => element("p", {}, text))),
    element("p", { class: "summary" }, linked(alert.summary, site, domains)),
    alert.measures.length > 0 && element("dl", { class: "card measures", "aria-label": "Evidence" },
      alert.measures.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)))),
    element("div", { class: "columns wide", "data-key": "evidence" },
      alert.figures.map(figure),
      alert.drivers.length > 0 && card("Why it stood out", table(DRIVERS, alert.drivers, { key: (driver) => driver.feature }))),
    element("div", { class: "columns", "data-key": "listings" },
      ["Sources", "Destinations", "Names"].map((title) => listing(title, alert[title.toLowerCase()], (value) => hostLink(value, site))),
      listing("Services", alert.services, (value) => value)),
    alert.samples.length > 0 && card("Sample flows", table(samples, alert.samples, { key: (row) => row.id })),
    card("Notes and history", history(alert.history, label), noteForm(alert)));
}

function toolbar(alert) {
  const group = (name, ...controls) => element("div", { class: "group" }, element("h3", {}, name), controls);
  return element("div", { class: "toolbar", "data-key": "toolbar" },
    group("Triage", triageButtons(alert)),
    (alert.finding || alert.samples.length > 0) && group("Teach the detector", labelButtons(alert)),
    alert.host && group("Next", element("div", { class: "buttons" },
      element("a", { class: "button", href: address("hosts", alert.host, alert.site), "aria-keyshortcuts": "h", title: "Key: h" }, "Host"),
      element("button", { "aria-keyshortcuts": "w", title: "Key: w", click: () => proposeRule(alert) }, "Allow…"))),
    outcome(alert.id));
}

function listing(title, { count: distinct, top, others = [] }, show) {
  if (!distinct) return null;
  const columns = [[`${title} (${count(distinct)})`, (row) => show(row.value), "mono wraps"], ["Flows", (row) => count(row.flows), "number"]];
  const rest = [...top.slice(SHOWN_IN_A_LISTING).map(({ value }) => value), ...others];
  return element("div", { class: "card", "data-key": title },
    table(columns, top.slice(0, SHOWN_IN_A_LISTING), { key: (row) => row.value }),
    rest.length > 0 && element("details", {}, element("summary", {}, `${count(rest.length)} more`),
      rest.map((value) => element("div", { class: "mono wraps", "data-key": value }, show(value)))));
}

function history(changes, label) {
  const said = ({ state, note }) => (state === "new" ? "reopened" : state ?? (note && "noted"));
  const entries = [
    ...changes.map((change) => ({ ...change, did: said(change) })),
    ...(label ? [{ ...label, did: `marked ${label.label}${label.attack_class ? ` (${label.attack_class})` : ""}` }] : []),
  ];
  return element("ol", { class: "history" }, entries.sort((a, b) => a.time - b.time).map(({ did, by, time, note }) =>
    element("li", { "data-key": time },
      element("span", { class: "hint" }, `${did} by ${by ?? "an unnamed producer"} at ${moment(time)} UTC`),
      note && element("p", {}, note))));
}
