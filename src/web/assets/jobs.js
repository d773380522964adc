// The schedules, watches and inboxes of agent.toml.

import { request } from "./api.js";
import { el, painter } from "./dom.js";
import { button, capital, empty, notify, statusPill, time } from "./widgets.js";

const EXAMPLE = `[[schedule]]
name = "nightly"
cron = "15 3 * * 1-5"
objective = "Fix failing tests"`;

/** @param {Failure | null} error */
export function settingsError(error) {
  if (!error) return [];
  const heading = el("b", "", "The edit to the settings is not in force, so the old ones still apply.");
  return [
    el("div", "notice bad stack tight", heading, el("pre", "lines", [error.message, error.hint].join("\n").trim())),
  ];
}

/** @param {Job} job */
async function runNow({ name }) {
  /** @type {{run: string | null}} */
  const { run } = await request("POST", `/jobs/${encodeURIComponent(name)}/run`);
  if (run) location.hash = `#/runs/${run}`;
  else notify("It is looking for new work.");
}

/** @param {Job} job */
function trigger(job) {
  if (job.kind === "watch") return [el("h3", "caption", "When these change"), el("code", "", job.paths.join(", "))];
  if (job.kind === "inbox") return [el("h3", "caption", "For each file in"), el("code", "", job.folder)];
  if (job.kind === "forge") return [el("h3", "caption", "For each issue labelled"), el("code", "", job.label)];
  const times = el("ol", "", ...job.next.map((when) => el("li", "", time(when))));
  const isWaiting = job.held_up !== null && job.last?.status === "paused";
  return [
    el("h3", "caption", "Next, in your time"),
    isWaiting ? el("p", "", "Not until its last run has ended") : job.next.length ? times : el("p", "", "Never"),
    el("p", "facts", el("code", "", job.cron), el("span", "", job.timezone)),
  ];
}

/** @param {Job} job */
function card(job) {
  const { name, kind, objective, workspace, when, last, held_up } = job;
  const condition = when === "check-fails" && el("span", "", "only if the check fails");
  const result =
    last && el("a", { href: `#/runs/${last.run}`, className: "facts" }, statusPill(last), time(last.started));
  const start = Object.assign(
    button("Run now", () => runNow(job)),
    { ariaLabel: `Run ${name} now` },
  );
  return el(
    "article",
    "panel job",
    el(
      "div",
      "",
      el("h2", "", name),
      el("p", "lines", objective),
      el("p", "facts", el("span", "", capital(kind)), el("span", "", workspace), condition),
      held_up !== null && el("p", "notice warn", `Held up: ${held_up}`),
      el("div", "row", start, result ?? el("span", "facts", "It has not run yet.")),
    ),
    el("div", "", ...trigger(job)),
  );
}

/** @returns {View} */
export function jobsView() {
  const list = el("div", "stack");
  const paint = painter(list, (/** @type {[Job[], Info]} */ [jobs, info]) => {
    const advice = el("p", "", "Add a job to agent.toml. The daemon takes it up as soon as you save.");
    const none = el("div", "panel", empty("Nothing is scheduled", advice, el("pre", "", EXAMPLE)));
    return [...settingsError(info.settings_error), ...(jobs.length ? jobs.map(card) : [none])];
  });
  const node = el("div", "stack narrow", el("h1", "", "Schedules, watches and inboxes"), list);
  return { node, refresh: async () => paint(await Promise.all([request("GET", "/jobs"), request("GET", "/info")])) };
}
