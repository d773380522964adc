// Cards for open questions. Buttons decide, and what is typed is only words.
// A card keeps its place and what was typed, and once answered it says what was decided.

import { request } from "./api.js";
import { el, fill, holdFocus } from "./dom.js";
import { clearDraft, drafted } from "./remembered.js";
import { button, folder, form, time } from "./widgets.js";

/** @typedef {{heading: string, answers: Record<string, string>, words?: [prompt: string, send: string]}} Kind */
/** @type {Record<Question["kind"], Kind>} */
const KINDS = {
  plan: {
    heading: "Approve the plan?",
    answers: { Approve: "yes", Reject: "no" },
    words: ["What to change", "Plan again"],
  },
  task: {
    heading: "Go on with this task?",
    answers: { "Go on": "yes", Skip: "skip" },
    words: ["Guidance", "Guide it"],
  },
  failed_task: {
    heading: "A task has failed",
    answers: { Retry: "retry", Skip: "skip", Abort: "abort" },
    words: ["Guidance", "Retry so"],
  },
  review: {
    heading: "The review has findings",
    answers: { Fix: "fix", Accept: "accept", Abort: "abort" },
    words: ["What to fix", "Fix that"],
  },
  permission: {
    heading: "Permission is needed",
    answers: { Allow: "yes", Refuse: "no" },
    words: ["What to do instead", "Refuse, and say so"],
  },
  install: {
    heading: "Dependencies are missing",
    answers: { Install: "yes", "Always for this project": "always", "Go on without": "no" },
  },
  tests: {
    heading: "Existing tests were changed",
    answers: { "Keep them": "yes", "Restore them": "no" },
    words: ["What to do instead", "Restore, and say so"],
  },
  worker: { heading: "The model has a question", answers: { "Let it decide": "" }, words: ["Your answer", "Answer"] },
};

/** @param {Question} question @param {RunSummary | null} run where the page is not about it @param {boolean} open */
function card({ id, kind, text, task, task_description, asked, lifts }, run, open) {
  const { heading, answers, words } = KINDS[kind];
  const input = drafted(
    `question ${id}`,
    el("input", { placeholder: words?.[0], ariaLabel: words?.[0], required: true }),
  );
  /** @param {{text: string} | {words: string}} reply */
  async function answer(reply) {
    node.dataset.decided = "";
    try {
      /** @type {{outcome: string}} */
      const { outcome } = await request("POST", `/questions/${id}/answer`, reply);
      clearDraft(input);
      controls.style.minHeight = `${controls.offsetHeight}px`;
      holdFocus(fill(controls, el("p", { className: "decided", role: "status" }, outcome)));
    } catch (error) {
      delete node.dataset.decided;
      throw error;
    }
  }
  const choices = { ...(kind === "worker" && lifts ? { "Allow the change": "yes" } : {}), ...answers };
  const controls = form(
    "row",
    () => answer({ words: input.value }),
    ...Object.entries(choices).map(([label, text]) => button(label, () => answer({ text }))),
    words && el("span", "row grow joined", input, el("button", "", words[1])),
  );
  const facts = [run && folder(run.workspace), run?.job && el("span", "", run.job), asked && time(asked)];
  const node = el(
    "details",
    { className: "question", open },
    el(
      "summary",
      "",
      el("b", "", heading),
      run && el("span", "one-line", run.objective),
      el("span", "facts", ...facts),
    ),
    task !== null && el("p", "muted", `Task ${task}: ${task_description}`),
    el(
      "p",
      { className: ["permission", "install", "tests"].includes(kind) ? "asked mono" : "asked", tabIndex: 0 },
      text,
    ),
    controls,
    run && el("a", { href: `#/runs/${run.run}` }, "Open the run"),
  );
  return node;
}

/** Gives a function that shows these questions in `node`. @param {HTMLElement} node */
export function questionCards(node) {
  /** @type {Map<number, HTMLElement>} */
  const cards = new Map();
  return (/** @type {{question: Question, run: RunSummary | null}[]} */ open) => {
    for (const [id, shown] of cards) {
      if ("decided" in shown.dataset || open.some(({ question }) => question.id === id)) continue;
      shown.remove();
      cards.delete(id);
    }
    for (const { question, run } of open.filter(({ question }) => !cards.has(question.id))) {
      cards.set(question.id, node.appendChild(card(question, run, !run || open.length === 1)));
    }
  };
}
