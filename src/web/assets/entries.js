// How each event looks in the timeline.

import { el } from "./dom.js";
import { counted } from "./widgets.js";

/** @type {Record<string, string>} */
const STAGES = {
  baseline: "Check at the start",
  task: "Task's check",
  objective: "Check",
  new_tests: "New tests",
  nearby: "Tests near the change",
  old_tests: "Tests as they were",
  evidence: "Further check",
  final: "Final check",
};

const line = (/** @type {string} */ text, tone = "") => el("p", `entry lines ${tone}`, text);
const block = (/** @type {string} */ text) => el("pre", { tabIndex: 0 }, text.trimEnd() || "(no output)");
const toneOf = (/** @type {boolean} */ isGood) => (isGood ? "good" : "bad");

/** Its content is made when it is first opened.
 * @param {string} tone @param {string} title @param {string} detail @param {() => HTMLElement[]} content */
function card(tone, title, detail, content) {
  const summary = el("summary", "", el("b", "", title), el("span", "", detail.slice(0, 200)));
  const node = el("details", `card ${tone}`, summary);
  node.ontoggle = () => node.childElementCount === 1 && node.append(...content());
  return node;
}

/** @param {string} title @param {Output} ran */
function output(title, { passed, command, output }, isGood = passed) {
  const content = () => [block(`$ ${command}\n${output}`)];
  return card(toneOf(isGood), `${title} ${passed ? "passed" : "failed"}`, command, content);
}

/** @param {string} json */
function readArguments(json) {
  try {
    const values = JSON.parse(json);
    const plain = Object.values(values).map((value) => (typeof value === "string" ? value : JSON.stringify(value)));
    return { brief: plain.join(" "), full: JSON.stringify(values, null, 2) };
  } catch {
    return { brief: json, full: json };
  }
}

/** @param {Extract<RunEvent, {event: "tool_called"}>} call */
function toolCard({ name, arguments: given, ok, result }) {
  const { brief, full } = readArguments(given);
  const content = () => [el("h4", "caption", "Arguments"), block(full), el("h4", "caption", "Result"), block(result)];
  return card(ok ? "tool" : "tool bad", ok ? name : `${name} failed`, brief, content);
}

/** @param {string} title @param {boolean} approved @param {string[]} findings */
function judgement(title, approved, findings) {
  if (findings.length === 0) return line(`${title}: ${approved ? "approved" : "not approved"}`, toneOf(approved));
  const content = () => [el("ul", "", ...findings.map((finding) => el("li", "", finding)))];
  return card(approved ? "good" : "warn", title, counted(findings.length, "finding"), content);
}

/** @type {{[Name in RunEvent["event"]]: (event: RunEvent & {event: Name}) => HTMLElement}} */
const ENTRIES = {
  run_started: (e) => {
    const budget = e.budget?.run_tokens ? ` Budget: ${e.budget.run_tokens.toLocaleString("en")} tokens.` : "";
    return line(`Started with ${e.model}.${budget} Sandbox: ${e.sandbox}. Check: ${e.check ?? "none"}`);
  },
  planned: (e) => line(`Planned ${counted(e.tasks.length, e.repair ? "repair" : "task")}`),
  plan_revised: (e) => line(`The plan was revised: ${e.reason}`),
  plan_critiqued: (e) => judgement("Critic", e.approved, e.findings),
  reviewed: (e) =>
    judgement(
      "Review",
      e.approved,
      e.findings.map(({ severity, file, message }) => `${severity}${file ? ` in ${file}` : ""}: ${message}`),
    ),
  criteria_judged: (e) => line(`Criteria met: ${e.met} of ${e.total}`),
  measured: (e) => line(`The number is ${e.value}${e.kept ? "" : ", which is no gain"}`),
  research_chosen: () => line("The objective is a question, so the run writes a report"),
  instruction_added: (e) => line(`You said: ${e.text}`),
  lesson_learned: (e) => line(`Learned: ${e.text}`),
  question_asked: (e) => line(`Asked: ${e.text}`, "warn"),
  question_answered: ({ outcome, answer, by_default }) => {
    const words = answer.startsWith("“") || !outcome || outcome === "Answered" ? `: ${answer}` : "";
    return line(`${outcome || "Answered"}${by_default ? " by default" : ""}${words}`);
  },
  assumed: (e) => line(`Nobody was there to answer: ${e.question} Assumed: ${e.assumed ?? "not stated"}`, "warn"),
  task_started: (e) => el("h3", "entry", `Task ${e.task}: ${e.description}`),
  task_changed: (e) => line(`Task ${e.task} is now: ${e.description}`),
  task_routed: (e) => line(`Given to the ${e.agent.replaceAll("_", " ")}${e.file_path ? `, on ${e.file_path}` : ""}`),
  progress: (e) => line(`${e.activity}: ${Math.round((100 * e.done_bytes) / e.total_bytes)}%`),
  waiting: (e) => line(`Waiting ${Math.ceil(e.seconds)} s: ${e.reason}`, "warn"),
  tool_called: toolCard,
  command_finished: (e) => output("Command", e),
  setup_finished: (e) => output("Setup", e),
  check_finished: (e) =>
    e.stage === "without_change"
      ? output("Without the change, a check", e, !e.passed)
      : output(STAGES[e.stage] ?? "Check", e),
  attempt_rejected: (e) => card("warn", `Try ${e.attempt} was rolled back`, e.reason, () => [block(e.reason)]),
  task_done: ({ task, provisional }) =>
    provisional ? line(`Task ${task} is kept, with the check still red`, "warn") : line(`Task ${task} is done`, "good"),
  task_failed: (e) => card("bad", `Task ${e.task} failed`, e.reason, () => [block(e.reason)]),
  task_dropped: (e) => line(`Dropped “${e.description}”: ${e.reason}`, "warn"),
  committed: (e) => line(`Committed ${e.commit.slice(0, 10)} on ${e.branch}`),
  undone: ({ undone, left }) =>
    line(
      `The work was ${undone ? "undone" : "brought back"}${left?.length ? `, but for ${left.join(", ")}` : ""}`,
      "warn",
    ),
  settled: (e) => line(`The run was ${e.kind}`),
  warning: (e) => line(e.message, "warn"),
  run_finished: ({ status, verified, reason }) => {
    if (status === "done") return verified ? line("Done and verified", "good") : line("Done");
    return line(`The run is ${status}${reason ? `: ${reason}` : ""}`, status === "failed" ? "bad" : "warn");
  },
};

/** A function that draws the event, unless it is of a kind that is not shown. @param {RunEvent} event */
export function entryFor(event) {
  const draw = /** @type {((event: RunEvent) => HTMLElement) | undefined} */ (ENTRIES[event.event]);
  return draw && (() => draw(event));
}
