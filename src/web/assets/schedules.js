// The schedules of agent.toml, with their next times.

import { request } from "./api.js";
import { el, painter } from "./dom.js";
import { empty, time } from "./widgets.js";

const EXAMPLE = `[[schedule]]
name = "nightly"
cron = "15 3 * * 1-5"
objective = "Fix failing tests"`;

/** @param {Schedule} schedule */
function card({ name, cron, timezone, objective, next }) {
  return el(
    "article",
    "panel schedule",
    el(
      "div",
      "",
      el("h2", "", name),
      el("p", "lines", objective),
      el("p", "facts", el("code", "", cron), el("span", "", timezone)),
    ),
    el(
      "div",
      "",
      el("h3", "caption", "Next, in your time"),
      next.length ? el("ol", "", ...next.map((when) => el("li", "", time(when)))) : el("p", "", "Never"),
    ),
  );
}

/** @returns {View} */
export function schedulesView() {
  const list = el("div", "stack");
  const paint = painter(list, (/** @type {Schedule[]} */ schedules) => {
    if (schedules.length > 0) return schedules.map(card);
    const advice = el("p", "", "Add one to agent.toml. The daemon takes it up as soon as you save.");
    return [el("div", "panel", empty("Nothing is scheduled", advice, el("pre", "", EXAMPLE)))];
  });
  const node = el("div", "stack narrow", el("h1", "", "Schedules"), list);
  return { node, refresh: async () => paint(await request("GET", "/schedules")) };
}
