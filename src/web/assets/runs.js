// The list of all runs.

import { request } from "./api.js";
import { el, painter } from "./dom.js";
import { recall, remember } from "./remembered.js";
import { button, empty, folder, statusPill, time } from "./widgets.js";

const PAGE = 50;

/** @param {RunSummary} summary @param {Child[]} notes */
export function runRow(summary, ...notes) {
  const { run, objective, workspace, started, job, tasks_settled, tasks_total, undo } = summary;
  const progress = tasks_total > 0 &&
    !undo && [
      el("progress", { max: tasks_total, value: tasks_settled, ariaHidden: "true" }),
      `${tasks_settled} of ${tasks_total}`,
    ];
  return el(
    "a",
    { href: `#/runs/${run}`, className: "run-row" },
    el("strong", "one-line", objective),
    el("span", "facts", time(started), folder(workspace), job && el("span", "", job)),
    el("span", "progress", ...(progress || [])),
    statusPill(summary),
    el("span", "notes", ...notes),
  );
}

/** @returns {View} */
export function runsView() {
  const list = el("div", "panel list");
  let limit = recall("runs shown", PAGE);
  const paint = painter(list, (/** @type {RunSummary[]} */ runs) => {
    if (runs.length === 0) return [empty("No runs yet", el("p", "", "Give an objective under Today."))];
    return [
      ...runs.slice(0, limit).map((run) => runRow(run)),
      runs.length > limit && button("Show older runs", showOlder, "quiet wide"),
    ];
  });
  function showOlder() {
    limit += PAGE;
    remember("runs shown", limit);
    return refresh();
  }
  async function refresh() {
    /** @type {{runs: RunSummary[]}} */
    const { runs } = await request("GET", `/runs?limit=${limit + 1}`);
    paint(runs);
  }
  return { node: el("div", "stack narrow", el("h1", "", "Runs"), list), refresh };
}
