// The form for a new objective, and the list of runs.

import { request } from "./api.js";
import { el, painter } from "./dom.js";
import { button, empty, form, statusPill, textArea, time } from "./widgets.js";

const PAGE = 50;

/** @param {HTMLInputElement} workspace */
function objectiveForm(workspace) {
  const objective = textArea({ id: "objective", rows: 2, required: true, placeholder: "Fix the failing test" });
  const check = el("input", { id: "check", className: "mono", placeholder: "From agent.toml, or detected" });
  const [isolate, research] = [el("input", { type: "checkbox" }), el("input", { type: "checkbox" })];
  async function start() {
    /** @type {{run: string}} */
    const { run } = await request("POST", "/runs", {
      objective: objective.value,
      check: check.value.trim() || undefined,
      workspace: workspace.value.trim() || undefined,
      isolate: isolate.checked,
      research: research.checked || undefined,
    });
    location.hash = `#/runs/${run}`;
  }
  return form(
    "panel objective",
    start,
    el("label", { htmlFor: "objective" }, el("h1", "", "What should be done?")),
    objective,
    el("div", "fields", el("label", "", "The command that checks it", check), el("label", "", "Workspace", workspace)),
    el(
      "div",
      "row",
      el("label", "choice", isolate, "Work in a copy, and deliver a branch"),
      el("label", "choice grow", research, "Research it, and write a report"),
      el("button", "primary", "Start run"),
    ),
  );
}

/** @param {RunSummary} summary */
function row(summary) {
  const { run, objective, workspace, started, job, tasks_settled, tasks_total } = summary;
  const place = el("span", { title: workspace }, workspace.split("/").pop());
  const progress = tasks_total > 0 && [
    el("progress", { max: tasks_total, value: tasks_settled, ariaHidden: "true" }),
    `${tasks_settled} of ${tasks_total}`,
  ];
  return el(
    "a",
    { href: `#/runs/${run}`, className: "run-row" },
    el("strong", "", objective),
    el("span", "facts", time(started), place, job && el("span", "", job)),
    el("span", "progress", ...(progress || [])),
    statusPill(summary),
  );
}

/** @returns {View} */
export function runsView() {
  const workspace = el("input", { id: "workspace", className: "mono" });
  const list = el("div", "panel list");
  let limit = PAGE;
  const paint = painter(list, (/** @type {RunSummary[]} */ runs) => {
    const advice = "Give an objective above. It is planned, worked through task by task, and checked.";
    if (runs.length === 0) return [empty("No runs yet", el("p", "", advice))];
    return [
      ...runs.slice(0, limit).map(row),
      runs.length > limit && button("Show older runs", showOlder, "quiet wide"),
    ];
  });
  function showOlder() {
    limit += PAGE;
    return refresh();
  }
  async function refresh() {
    /** @type {[{runs: RunSummary[]}, {workspace: string}]} */
    const [{ runs }, info] = await Promise.all([request("GET", `/runs?limit=${limit + 1}`), request("GET", "/info")]);
    workspace.placeholder = info.workspace;
    paint(runs);
  }
  return { node: el("div", "stack narrow", objectiveForm(workspace), el("h2", "caption", "Runs"), list), refresh };
}
