// Hosts with open alerts, and what is known of one address or domain.

import { call } from "./api.js";
import { draw } from "./draw.js";
import { badge, byId, card, element, empty, facts, figure, table } from "./elements.js";
import { bytes, count, counted, moment } from "./format.js";
import { alertLink, hostLink } from "./links.js";
import { address } from "./refresh.js";

const LISTED_HOSTS = 300;
// A host view costs the console more than the others do, and changes less.
const HELD_MILLISECONDS = 3000;
let held;

const RANKING = [
  ["Host", (host) => [hostLink(host.address, host.site), host.site && ` at ${host.site}`], "mono wraps"],
  ["Worst", (host) => badge(host.severity)],
  ["Kinds of alert", (host) => host.kinds.join(", ").replaceAll("_", " ")],
  ["Open alerts", (host) => count(host.alerts), "number"],
  ["Latest (UTC)", (host) => moment(host.last_time), "number"],
];

const ALERTS = [
  ["Began (UTC)", (alert) => moment(alert.first_time ?? alert.updated), "mono"],
  ["Severity", (alert) => badge(alert.severity)],
  ["Alert", alertLink, "wraps"],
  ["Part", (alert) => (alert.own ? "its own" : "involved")],
  ["State", (alert) => badge("state", alert.state)],
];

const SEEN = [["First (UTC)", (row) => moment(row.first_time), "number"], ["Last (UTC)", (row) => moment(row.last_time), "number"]];
const AMOUNTS = [
  ["Services", (row) => row.services.join(" "), "mono wraps"],
  ["Flows", (row) => count(row.flows), "number"],
  ["Unanswered", (row) => count(row.unanswered), "number"],
  ["Sent", (row) => bytes(row.sent), "number"],
  ["Received", (row) => bytes(row.received), "number"],
];

function profileCards(view) {
  const { site } = view;
  const named = (heading) => [heading, (row) => [hostLink(row.value, site), row.new && [" ", badge("kinds", "new")]], "mono wraps"];
  const others = ["Other hosts", (row) => (row.other_hosts
    ? element("a", { href: address("hosts", row.value, site), title: row.others.join(", ") }, count(row.other_hosts)) : "none"), "number"];
  const firstSeen = [`First, after ${moment(view.new_since)?.slice(0, 16)} UTC`, ...SEEN[0].slice(1)];
  const lookups = [["Look-ups", (row) => count(row.lookups), "number"], ["No such name", (row) => count(row.nonexistent), "number"]];
  const listing = (title, { count: total, top }, ...columns) => total > 0 && element("div", { class: "card long", "data-key": title },
    element("h3", {}, `${title}: ${total > top.length ? `${top.length} of ` : ""}${count(total)}`),
    table(columns, top, { key: (row) => row.value }));
  return [
    listing("New", view.new, named("Peer or domain"), firstSeen, AMOUNTS[1], others),
    listing("Peers that it called", view.peers, named("Peer"), ...AMOUNTS, ...SEEN, others),
    listing("Domains that it looked up", view.domains, named("Domain"), ...lookups, ...SEEN, others),
    listing("Hosts that called it", view.callers, named("Host"), ...AMOUNTS, ...SEEN),
    listing("Hosts that looked it up", view.askers, named("Host"), ...lookups, ...SEEN),
  ];
}

function host(view, isLoading) {
  const { site, alerts } = view;
  return element("div", { class: "stack", "data-key": `${site} ${view.address}` },
    element("h2", {}, view.address, site && ` at ${site}`),
    view.first_time != null && facts(
      `${moment(view.first_time)} to ${moment(view.last_time)} UTC`, counted(view.flows, "flow"),
      `sent ${bytes(view.sent)}`, `received ${bytes(view.received)}`,
      view.aliases.length > 0 && ["also seen as", view.aliases.map((alias) => [" ", hostLink(alias, site)])]),
    card("Its alerts, in order", table(ALERTS, alerts, { key: ({ id }) => id, whenEmpty: "None in the last seven days." })),
    element("div", { class: "columns wide", "data-key": "figures" }, view.figures.map(figure)),
    profileCards(view),
    view.first_time == null && empty(isLoading ? "Loading the profiles…" : "The profiles hold no traffic of it."));
}

export async function loadHosts(subject, site = "") {
  if (!subject) {
    const hosts = await call("hosts");
    return () => draw(byId("host"), card("Hosts with open alerts, those with several kinds first",
      table(RANKING, hosts.slice(0, LISTED_HOSTS), { key: (each) => `${each.site} ${each.address}`, whenEmpty: "No host has an open alert." })));
  }
  const query = `host?${new URLSearchParams({ address: subject, site })}`;
  if (held?.query !== query || Date.now() - held.at > HELD_MILLISECONDS) held = { ...await call(query), query, at: Date.now() };
  const { sites, loading } = held;
  return () => draw(byId("host"), sites.map((view) => host(view, loading)));
}

byId("find-host").addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = address("hosts", event.target.elements.subject.value.trim());
});
addEventListener("hashchange", () => draw(byId("host"), (held = null)));
