// One run: how it stands, its evidence and its changes, and what can be done with it.

import { steering, undoing } from "./actions.js";
import { request } from "./api.js";
import { changesView } from "./changes.js";
import { checklist } from "./checklist.js";
import { commentsOn } from "./comments.js";
import { el, painter } from "./dom.js";
import { evidenceView } from "./evidence.js";
import { questionCards } from "./questions.js";
import { clearDraft, drafted } from "./remembered.js";
import { timeline } from "./timeline.js";
import { usageChart } from "./usage.js";
import { capital, form, statusPill, time, withCode } from "./widgets.js";

/** @param {string} words @param {string} id */
const link = (words, id) => el("a", { href: `#/runs/${id}` }, words);

/** @param {Run} run @param {HTMLElement} obstacle */
function heading(run, obstacle) {
  const { status, fate, follows, publication, verdict, reason } = run;
  const facts = [run.workspace, run.job, run.model, run.branch ? `branch ${run.branch}` : run.run];
  const isInQueue = run.in_queue && status === "paused" && !run.awaits_answer;
  const isTold =
    reason !== null && !fate && (status === "failed" || run.pause === "budget" || run.pause === "obstacle");
  const [cause = "", ...output] = isTold ? capital(reason).split("\n") : [];
  const sentences = [
    verdict,
    cause,
    publication?.state === "delayed" && capital(publication.cause),
    isInQueue && "The daemon will go on with it when the workspace is free.",
  ];
  return [
    el("div", "row title", el("h1", "grow", run.objective), el("div", "row", ...steering(run, obstacle))),
    el(
      "p",
      "facts",
      statusPill(run),
      time(run.started),
      ...facts.map((fact) => !!fact && el("span", "", fact)),
      publication?.state === "published" &&
        /^https?:/.test(publication.url) &&
        el("a", { href: publication.url, rel: "noreferrer" }, "The pull request"),
      follows !== null && link("The run before", follows),
      fate?.kind === "continued" && link("The follow-up", fate.by),
      fate?.kind === "merged" && el("span", "", `into ${fate.into} as ${fate.commit.slice(0, 10)}`),
    ),
    ...sentences.map((sentence) => !!sentence && el("p", "verdict", ...withCode(sentence))),
    output.length > 0 && el("pre", "lines cause", output.join("\n")),
  ];
}

/** @param {{instructions: Run["instructions"], hasEnded: boolean}} run */
function instructionList({ instructions, hasEnded }) {
  const pending = () => el("span", "pill warn", hasEnded ? "Not acted on" : "Waiting");
  return instructions.map(({ text, taken_up }) =>
    el("p", "row joined told", el("span", "grow", text), taken_up ? el("span", "pill good", "Taken up") : pending()),
  );
}

/** @param {string} id */
function instructionForm(id) {
  const label = "Give the run a further instruction";
  const input = drafted(
    `tell ${id}`,
    el("input", { id: "tell", placeholder: label, ariaLabel: label, required: true }),
  );
  async function tell() {
    await request("POST", `/runs/${id}/tell`, { text: input.value });
    clearDraft(input);
  }
  return form("row joined", tell, input, el("button", "", "Tell"));
}

/** @template Data @param {string} className @param {(data: Data) => Child[]} draw */
function painted(className, draw) {
  const node = el("div", className);
  return { node, paint: painter(node, draw) };
}

/** @param {string} name @param {Child[]} parts */
const panel = (name, ...parts) =>
  el("section", `panel ${name.toLowerCase()}-panel`, el("h2", "caption", name), ...parts);

/** @param {string} id @param {AbortSignal} signal @returns {View} */
export function runView(id, signal) {
  const [header, obstacle, cards] = [el("header", "stack tight"), el("div", "parts"), el("div", "parts")];
  const paintHeader = painter(header, (/** @type {Run} */ run) => heading(run, obstacle));
  const [evidence, tasks, usage] = [
    painted("stack tight", evidenceView),
    painted("", checklist),
    painted("", usageChart),
  ];
  const [undo, told] = [painted("row undoing", undoing), painted("parts", instructionList)];
  const [comments, instruction, showQuestions] = [commentsOn(id), instructionForm(id), questionCards(cards)];
  const changes = changesView(id, comments);
  /** @type {Run | undefined} */
  let run;
  const activity = timeline(id, signal, paintTasks);
  function paintTasks() {
    if (run)
      tasks.paint({ tasks: run.tasks, active: run.status === "running" ? activity.started() : [], status: run.status });
  }
  async function refresh() {
    run = /** @type {Run} */ (await request("GET", `/runs/${id}`));
    const { criteria, gaps, measurements, assumptions, reviews, actions, left, instructions } = run;
    paintHeader(run);
    showQuestions(run.questions.map((question) => ({ question, run: null })));
    paintTasks();
    evidence.paint({ criteria, gaps, measurements, assumptions, reviews });
    usage.paint({ usage: run.usage, usage_by: run.usage_by });
    undo.paint({ run: id, actions, undo: run.undo, left });
    told.paint({ instructions, hasEnded: !actions.includes("tell") });
    [instruction.hidden, comments.node.hidden] = [!actions.includes("tell"), !actions.includes("continue")];
    await changes.refresh(run);
  }
  const side = [panel("Criteria", evidence.node), panel("Checklist", tasks.node), panel("Usage", usage.node)];
  const main = [
    panel("Changes", undo.node, changes.node, comments.node),
    panel("Activity", activity.node, told.node, instruction),
  ];
  const panels = el("div", "run-panels", el("div", "stack", ...side), el("div", "stack", ...main));
  return { node: el("div", "stack", header, obstacle, cards, panels), refresh };
}
