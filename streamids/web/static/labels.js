import { call } from "./api.js";
import { amount, byId, bytes, draw, element, endpoint, moment, table } from "./elements.js";

// What has been typed outlives a redraw.
const classNames = new Map();

export function verdictButtons(id, current) {
  const send = async (label) => {
    const named = label === "attack" ? classNames.get(id)?.trim() : null;
    try {
      await call("labels", { id, label, class: named || null, by: byId("analyst").value.trim() || "console" });
    } catch (error) {
      alert(`The label was not saved: ${error.message}`);
    }
    dispatchEvent(new Event("refresh"));
  };
  const button = (label, text) =>
    element("button", { class: label, "aria-pressed": current?.label === label, click: () => send(label) }, text);
  return element("div", { class: "verdict-buttons" },
    button("benign", "Benign"),
    button("attack", "Attack"),
    element("input", {
      placeholder: "Attack class", "aria-label": "Attack class (optional)", maxlength: 100,
      value: classNames.get(id) ?? current?.attack_class, input: (event) => classNames.set(id, event.target.value),
    }));
}

export const flowColumns = (flowOf) => [
  ["Time (UTC)", (row) => moment(flowOf(row).time), "mono"],
  ["Source", (row) => endpoint(flowOf(row).src_ip, flowOf(row).src_port), "mono"],
  ["Destination", (row) => endpoint(flowOf(row).dst_ip, flowOf(row).dst_port), "mono"],
  ["Service", (row) => service(flowOf(row), row.example), "mono"],
  ["Sent", (row) => bytes(flowOf(row).src_bytes), "number"],
  ["Received", (row) => bytes(flowOf(row).dst_bytes), "number"],
  ["Score", (row) => amount(row.score), "number"],
];

// Records without addresses are known by their categories.
function service(flow, example) {
  const names = flow.src_ip ? [flow.protocol, flow.service, flow.state] : Object.values(example.features);
  return names.filter((name) => typeof name === "string").slice(0, 4).join(" ");
}

export async function showRequests() {
  const requests = await call("requests");
  if (byId("request-table").querySelector("input:focus")) return;
  const columns = [...flowColumns((row) => row.flow), ["", (row) => verdictButtons(row.id)]];
  draw(byId("request-table"), requests, () => table(columns, requests, "The detector has no questions."));
}
