// The form for a new objective.

import { request } from "./api.js";
import { el } from "./dom.js";
import { clearDraft, drafted } from "./remembered.js";
import { form, textArea } from "./widgets.js";

export function objectiveForm() {
  const example = "Fix the failing test";
  const objective = drafted("objective", textArea({ id: "objective", rows: 2, required: true, placeholder: example }));
  const usual = "From agent.toml, or detected";
  const check = drafted("check", el("input", { id: "check", className: "mono", placeholder: usual }));
  const workspace = drafted("workspace", el("input", { id: "workspace", className: "mono" }));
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
    clearDraft(objective);
    location.hash = `#/runs/${run}`;
  }
  const node = form(
    "panel objective",
    start,
    el("label", { htmlFor: "objective" }, el("h2", "", "What should be done?")),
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
  return { node, workspace };
}
