// The tokens that each role has read and written.

import { el } from "./dom.js";
import { counted } from "./widgets.js";

/** @param {Pick<Run, "usage" | "usage_by">} run */
export function usageChart({ usage, usage_by }) {
  if (usage.calls === 0) return [el("p", "muted", "No model has been called yet.")];
  const tokens = (/** @type {Spending} */ spent) => spent.prompt_tokens + spent.completion_tokens;
  const roles = usage_by.role.toSorted((a, b) => tokens(b) - tokens(a));
  const most = Math.max(1, ...roles.map(tokens));
  const part = (/** @type {string} */ className, /** @type {number} */ count) => {
    const node = el("i", { className, title: `${counted(count, "token")} ${className}` });
    node.style.width = `${(100 * count) / most}%`;
    return node;
  };
  const rows = roles.flatMap((spent) => [
    el("span", "", spent.role.replaceAll("_", " ")),
    el("span", "bars", part("read", spent.prompt_tokens), part("written", spent.completion_tokens)),
    el("span", "count", tokens(spent).toLocaleString()),
  ]);
  const cost = usage.cost === undefined ? "" : `, costing ${usage.cost.toFixed(4)}`;
  const cached = usage.cached_tokens > 0 ? ` (${usage.cached_tokens.toLocaleString()} cached)` : "";
  return [
    el("div", "chart", ...rows),
    el("p", "legend", el("i", "read"), "read", el("i", "written"), "written"),
    el("p", "muted", `${counted(tokens(usage), "token")}${cached} in ${counted(usage.calls, "call")}${cost}`),
  ];
}
