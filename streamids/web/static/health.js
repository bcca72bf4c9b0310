import { call } from "./api.js";
import { lineChart } from "./charts.js";
import { amount, badge, byId, card, count, draw, element, moment, percent, table } from "./elements.js";

const CHARTS = [
  { title: "Flows a second", lines: [["throughput", "", "first"]] },
  { title: "Lag, in messages", lines: [["lag", "", "first"]] },
  { title: "Alert rate", lines: [["alert_rate", "", "first"]], format: percent },
  {
    title: "Score against threshold",
    lines: [["score_p50", "median", "first"], ["score_p99", "p99", "second"], ["threshold", "threshold", "limit"]],
    logarithmic: true,
  },
  {
    title: "Rolling quality",
    lines: [["accuracy", "accuracy", "first"], ["f1", "F1", "second"]],
    format: percent,
    whenEmpty: "No recent flow has a label.",
  },
];

function modelState({ model }) {
  if (model.needs_labels) return badge("high", "needs labels");
  if (model.frozen) return badge("low", "frozen");
  if (model.warm_up < 1) return badge("medium", "warming up");
  return model.drift ? badge("drift") : badge("open", "learning");
}

const PARTITIONS = [
  ["Partition", (row) => `${row.topic}:${row.partition}`, "mono"],
  ["Model", (row) => [row.detector, row.layout].filter(Boolean).join(", ")],
  ["State", modelState],
  ["Warm-up", (row) => [element("progress", { value: row.model.warm_up }), ` ${percent(row.model.warm_up)}`]],
  ["Verdicts", (row) => count(row.cumulative.records), "number"],
  ["Skipped", (row) => count(row.skipped), "number"],
  ["Rejected", (row) => count(row.rejected), "number"],
  ["Lag", (row) => count(row.lag), "number"],
  ["Labels", (row) => count(row.cumulative.labels), "number"],
  ["Alert rate", (row) => percent(row.rolling.alert_rate), "number"],
  ["Threshold", (row) => amount(row.threshold), "number"],
  ["Last heard (UTC)", (row) => moment(row.time), "number"],
];

const CONVERSATIONS = [
  ["Conversation", (row) => row.conversation, "mono"],
  ["Flows", (row) => count(row.flows), "number"],
  ["Unanswered", (row) => count(row.unanswered), "number"],
];

export async function showHealth() {
  const { charts, partitions } = await call(`health?seconds=${byId("span").value}`);
  draw(byId("charts"), charts, () => CHARTS.map((chart) => lineChart(chart, charts)));
  draw(byId("partition-table"), partitions, () => table(PARTITIONS, partitions, "No worker has reported yet."));
  const normal = partitions.flatMap((row) => row.alerting?.warm_up_digest?.conversations ?? []);
  draw(byId("warm-up"), normal.sort((a, b) => b.flows - a.flows).slice(0, 10), (rows) =>
    rows.length > 0 && card("Taken as normal in warm-up", table(CONVERSATIONS, rows)));
}
