// Shows the view that the address names, and keeps it current.

import { call } from "./api.js";
import { draw, fitTables } from "./draw.js";
import { byId, element } from "./elements.js";
import { count, moment } from "./format.js";

const TOTALS = { verdicts: "Verdicts", to_triage: "To triage", lag: "Lag", rejected: "Rejected" };

// Each view fetches what it needs, and returns the function that draws it.
export const views = new Map();
let latest, heardAt;

export function route() {
  const [name, ...parts] = location.hash.slice(1).split("/");
  return [views.has(name) ? name : "alerts", ...parts.map(decodeURIComponent)];
}

export const address = (...parts) => `#${parts.filter(Boolean).map(encodeURIComponent).join("/")}`;

// A slow answer to an earlier question must not be drawn over the answer to a later one.
export function refresh() {
  const asked = location.hash;
  const mine = (latest = load().catch((error) => () => showFailure(error)).then((show) => {
    if (latest !== mine) return latest;
    if (location.hash !== asked) return refresh();
    try {
      show();
    } catch (error) {
      showFailure(error);
      reportError(error);
    }
  }));
  return mine;
}

async function load() {
  const [view, ...parts] = route();
  const [totals, outcome] = await Promise.allSettled([call("totals"), views.get(view)(...parts)]);
  if (totals.reason) throw totals.reason;
  return () => {
    for (const link of document.querySelectorAll("nav a")) {
      link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
      byId(`${link.hash.slice(1)}-view`).hidden = !link.ariaCurrent;
    }
    heardAt = Date.now() / 1000;
    showStatus(totals.value, [...totals.value.problems, outcome.reason && `This view is not up to date: ${outcome.reason.message}`]);
    outcome.value?.(totals.value);
    fitTables();
  };
}

function showFailure(error) {
  const since = heardAt ? ` since ${moment(heardAt)} UTC` : "";
  showStatus({}, [`This page has not been up to date${since}: ${error.message.replace(/\.$/, "")}.`]);
}

function showStatus(totals, problems) {
  draw(byId("totals"), Object.entries(TOTALS).map(([name, title]) =>
    element("div", {}, element("dt", {}, title), element("dd", {}, count(totals[name]) ?? "?"))));
  byId("request-count").textContent = totals.requests || "";
  const lines = problems.filter(Boolean).map((text) =>
    element("p", {}, text.split("`").map((part, place) => (place % 2 ? element("code", {}, part) : part))));
  draw(byId("problem"), lines);
  byId("problem").hidden = !lines.length;
  document.body.classList.toggle("stale", !totals.problems);
  document.title = `${lines.length ? "⚠ " : ""}streamids`;
}
