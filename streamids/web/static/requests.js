// Label requests. Rows stay put: new ones wait behind a button, and an answered one stays, to be corrected.

import { answerControls } from "./answers.js";
import { call } from "./api.js";
import { draw } from "./draw.js";
import { byId, choice, element, table } from "./elements.js";
import { count } from "./format.js";
import { flowColumns } from "./links.js";
import { refresh } from "./refresh.js";

const COLUMNS = [
  ...flowColumns((row) => row.flow),
  ["Label", (row) => [answerControls(row, drawTable), row.refusal && element("p", { class: "failure" }, `Refused: ${row.refusal}`)], "answer"],
];

let shown = [], answered = false, whenEmpty;

const drawTable = () => draw(byId("request-table"), table(COLUMNS, shown, { key: ({ id }) => id, whenEmpty }));

function list(wantsAnswered) {
  [shown, answered] = [[], wantsAnswered];
  refresh();
}

export async function loadRequests() {
  const requests = await call("requests");
  return ({ loading }) => {
    const matching = requests.filter((request) => Boolean(request.label) === answered);
    const current = new Map(requests.map((request) => [request.id, request]));
    shown = shown.length && requests.length ? shown.map((request) => current.get(request.id) ?? request) : matching;
    const ids = new Set(shown.map(({ id }) => id));
    const more = matching.filter(({ id }) => !ids.has(id)).length;
    const waiting = requests.filter((request) => !request.label).length;
    draw(byId("request-filters"), [
      choice("waiting", count(waiting), !answered, () => list(false)),
      choice("answered", count(requests.length - waiting), answered, () => list(true)),
      element("button", { class: more ? null : "unseen", click: () => list(answered) }, `Show ${count(more)} new`),
    ]);
    whenEmpty = loading ? "Loading…" : answered ? "None has been answered." : "The detector has no questions.";
    drawTable();
  };
}

addEventListener("hashchange", () => { shown = []; });
