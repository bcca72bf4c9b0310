import { showAlerts } from "./alerts.js";
import { call } from "./api.js";
import { byId, count, draw, element } from "./elements.js";
import { showHealth } from "./health.js";
import { showRequests } from "./labels.js";

const VIEWS = new Map([["alerts", showAlerts], ["requests", showRequests], ["health", showHealth]]);
const TOTALS = { verdicts: "Verdicts", to_triage: "To triage", lag: "Lag", rejected: "Rejected" };

async function refresh() {
  const [named, chosen] = location.hash.slice(1).split("/");
  const view = VIEWS.has(named) ? named : "alerts";
  for (const link of document.querySelectorAll("nav a")) {
    const current = link.hash === `#${view}`;
    link.toggleAttribute("aria-current", current);
    byId(`${link.hash.slice(1)}-view`).hidden = !current;
  }
  let problem;
  try {
    const [totals] = await Promise.all([call("totals"), VIEWS.get(view)(chosen && decodeURIComponent(chosen))]);
    draw(byId("totals"), totals, () => Object.entries(TOTALS).map(([name, title]) =>
      element("div", {}, element("dt", {}, title), element("dd", {}, count(totals[name])))));
    byId("request-count").textContent = totals.requests || "";
    problem = totals.problem;
  } catch (error) {
    problem = `This page is not up to date: ${error.message}`;
  }
  byId("problem").textContent = problem ?? "";
  byId("problem").hidden = !problem;
}

async function keepLive() {
  if (!document.hidden && !byId("sign-in").open) await refresh();
  setTimeout(keepLive, 1000);
}

byId("analyst").value = localStorage.getItem("analyst") ?? "";
byId("analyst").addEventListener("input", (event) => localStorage.setItem("analyst", event.target.value));
byId("search").addEventListener("input", refresh);
byId("span").addEventListener("change", refresh);
addEventListener("hashchange", refresh);
addEventListener("refresh", refresh);
keepLive();
