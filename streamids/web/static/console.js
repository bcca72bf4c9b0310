import { loadAlerts } from "./alerts.js";
import { fitTables } from "./draw.js";
import { byId } from "./elements.js";
import { loadHealth } from "./health.js";
import { loadHosts } from "./hosts.js";
import "./keys.js";
import { refresh, views } from "./refresh.js";
import { loadRequests } from "./requests.js";

views.set("alerts", loadAlerts).set("hosts", loadHosts).set("requests", loadRequests).set("health", loadHealth);

async function keepLive() {
  if (!document.hidden && !byId("sign-in").open) await refresh();
  setTimeout(keepLive, 1000);
}

byId("analyst").value = localStorage.getItem("analyst") ?? "";
byId("analyst").addEventListener("input", (event) => localStorage.setItem("analyst", event.target.value));
byId("span").addEventListener("change", refresh);
byId("sign-in").addEventListener("close", refresh);
document.addEventListener("visibilitychange", refresh);
addEventListener("hashchange", refresh);
addEventListener("resize", () => fitTables(true));
keepLive();
