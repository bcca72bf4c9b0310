import { call } from "./api.js";
import { draw } from "./draw.js";
import { badge, byId, card, drawing, element, empty, table } from "./elements.js";
import { amount, count, moment, percent } from "./format.js";
import { linked } from "./links.js";

const TOTALS = {
  received: "Messages received", verdicts: "Verdicts", rejected: "Rejected", skipped: "Not flows", lag: "Waiting", workers: "Workers",
};

function state({ model, assigned, stalled }, isBlind) {
  if (isBlind) return badge("low", "unknown");
  if (assigned === false) return badge("critical", "no worker");
  if (stalled) return badge("critical", "stalled");
  if (!model) return badge("low", "no flows yet");
  if (model.needs_labels) return badge("high", "needs labels");
  if (model.frozen) return badge("low", "frozen");
  if (model.warm_up < 1) return badge("medium", "warming up");
  return model.drift ? badge("drift") : badge("good", "learning");
}

const partitionColumns = (isBlind) => [
  ["Partition", (row) => `${row.topic}:${row.partition}`, "mono wraps"],
  ["Model", (row) => row.detector && [row.detector, row.layout].filter(Boolean).join(", ")],
  ["State", (row) => element("span", { class: "liveness" }, state(row, isBlind))],
  ["Warm-up", (row) => row.model && [element("progress", { value: row.model.warm_up }), ` ${percent(row.model.warm_up)}`], "number"],
  ["Received", (row) => count(row.end), "number"],
  ["Verdicts", (row) => count(row.cumulative?.records), "number"],
  ["Not flows", (row) => count(row.skipped), "number"],
  ["Rejected", (row) => count(row.rejected), "number"],
  ["Lag", (row) => (isBlind ? null : count(row.lag)), "number"],
  ["Labels", (row) => count(row.cumulative?.labels), "number"],
  ["Alert rate", (row) => percent(row.rolling?.alert_rate), "number"],
  ["Threshold", (row) => amount(row.threshold), "number"],
  ["Last heard (UTC)", (row) => moment(row.time), "number"],
];

function chart({ title, keys, svg, empty: whenEmpty }) {
  const legend = Object.entries(keys).map(([name, label]) => label ? element("span", { class: `key ${name}` }, label) : null);
  return element("div", { class: "card" },
    element("div", { class: "legend" }, element("h3", {}, title), legend), svg ? drawing(svg) : empty(whenEmpty));
}

function warmUp(digest) {
  const commonest = (title, rows, ...more) => rows.length > 0 && element("div", { class: "card" }, table([
    [title, (row) => linked(row.value), "mono wraps"],
    ["Share", (row) => percent(row.flows / digest.flows), "number"],
    ...more,
  ], rows, { key: (row) => row.value }));
  const unanswered = ["Unanswered", (row) => percent(row.unanswered / row.flows), "number"];
  return [
    element("h2", {}, "Taken as normal in warm-up"),
    element("p", { class: "hint" },
      `${count(digest.flows)} flows, ${percent(digest.unanswered_share)} of them unanswered. If something here should not be, the detector has learnt it.`),
    element("div", { class: "columns wide" },
      commonest("Sources", digest.sources, unanswered), commonest("Services", digest.services),
      commonest("Conversations", digest.conversations, unanswered)),
  ];
}

export async function loadHealth() {
  const { figures, partitions, warm_up: digest } = await call(`health?seconds=${byId("span").value}`);
  return (totals) => {
    draw(byId("health-totals"), Object.entries(TOTALS).map(([name, title]) => name in totals
      && element("div", { class: "card" }, element("dt", {}, title), element("dd", {}, count(totals[name]) ?? "?"))));
    draw(byId("charts"), figures.map(chart));
    draw(byId("partition-table"), table(partitionColumns(totals.lag == null), partitions,
      { key: (row) => `${row.topic}:${row.partition}:${row.layout}`, whenEmpty: "No worker has reported yet." }));
    draw(byId("warm-up"), digest && warmUp(digest));
  };
}
