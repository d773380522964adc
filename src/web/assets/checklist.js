// A run's tasks.

import { el } from "./dom.js";

const MARKS = { pending: "", done: "✓", failed: "✕", dropped: "–", blocked: "–" };

/** @param {{tasks: Task[], active: number[], status: Status}} state */
export function checklist({ tasks, active, status }) {
  const item = (/** @type {Task} */ task, /** @type {number} */ place) => {
    const needs = task.depends_on ?? tasks.slice(Math.max(place - 1, 0), place).map(({ id }) => id);
    const own = task.undone && task.status === "done" ? "dropped" : task.status;
    const state = own === "pending" && active.includes(task.id) ? "active" : own;
    const files = own === "pending" ? task.file_path : task.files.join(", ");
    const notes = [files, needs.length > 0 && `after ${needs.join(", ")}`, task.undone && "undone"];
    return el(
      "li",
      state,
      el("span", { className: "mark", role: "img", ariaLabel: task.undone ? "undone" : state }, MARKS[own]),
      el(
        "div",
        "",
        el("p", "", el("b", "", `${task.id}. `), task.description),
        el("p", "facts", ...notes.map((note) => !!note && el("span", "", note))),
        !!task.reason && el("p", "reason", task.reason),
      ),
    );
  };
  const absent = { queued: "It waits its turn.", running: "The plan is being made." }[/** @type {"queued"} */ (status)];
  return [tasks.length ? el("ol", "checklist", ...tasks.map(item)) : el("p", "muted", absent ?? "There is no plan.")];
}
