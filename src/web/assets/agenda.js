// The first screen: what waits for the user, what is ready to merge, what failed, and a new objective.

import { request } from "./api.js";
import { el, painter } from "./dom.js";
import { settingsError } from "./jobs.js";
import { objectiveForm } from "./objective.js";
import { questionCards } from "./questions.js";
import { runRow } from "./runs.js";
import { capital, counted, withCode } from "./widgets.js";

const LATEST = 8;

/** @param {AgendaItem} item */
function row(item) {
  const { account, assumptions, holds_up, job } = item;
  return runRow(
    item,
    account !== "" && el("span", "account", ...withCode(capital(account))),
    assumptions > 0 && el("span", "warn", `It rests on ${counted(assumptions, "assumption")}.`),
    holds_up !== null && el("span", "warn", `The job ${job} is held up: ${holds_up}.`),
  );
}

/** @param {string} heading @param {HTMLElement[]} rows */
function part(heading, rows) {
  return rows.length ? [el("h2", "caption", heading), el("div", "panel list", ...rows)] : [];
}

/** @param {Agenda} agenda */
function overview({ waiting, ready, failed }) {
  /** @type {[number, string, string][]} */
  const all = [
    [waiting.length, "waiting for you", "warn"],
    [ready.length, "ready to merge", "good"],
    [failed.length, "failed", "bad"],
  ];
  const pills = all.flatMap(([count, words, tone]) => (count ? el("span", `pill ${tone}`, `${count} ${words}`) : []));
  const held = waiting.filter(({ holds_up, questions }) => holds_up && questions.length > 0);
  return [
    el("h1", "", "Today"),
    ...(pills.length ? pills : [el("span", "muted", "Nothing needs you.")]),
    ...held.map(({ job }) => el("span", "pill warn", `The job ${job} is held up`)),
  ];
}

/** @returns {View} */
export function agendaView() {
  const [header, fault, cards] = [el("header", "row"), el("div", "parts"), el("div", "parts")];
  const [lists, latest] = [el("div", "parts"), el("div", "parts")];
  const [paintHeader, paintFault] = [painter(header, overview), painter(fault, settingsError)];
  const [showQuestions, objective] = [questionCards(cards), objectiveForm()];
  const paintLists = painter(lists, (/** @type {Agenda} */ { waiting, ready, failed }) => [
    ...part("Paused", waiting.filter(({ questions }) => questions.length === 0).map(row)),
    ...part("Ready to merge", ready.map(row)),
    ...part("Failed", failed.map(row)),
  ]);
  const paintLatest = painter(latest, (/** @type {RunSummary[]} */ runs) =>
    part(
      "Latest runs",
      runs.map((run) => runRow(run)),
    ),
  );
  /** @param {Agenda} agenda */
  async function refresh(agenda) {
    /** @type {[{runs: RunSummary[]}, Info]} */
    const [{ runs }, info] = await Promise.all([request("GET", `/runs?limit=${LATEST}`), request("GET", "/info")]);
    const isListed = (/** @type {RunSummary} */ { run }) =>
      Object.values(agenda)
        .flat()
        .some((item) => item.run === run);
    objective.workspace.placeholder = info.workspace;
    paintHeader(agenda);
    paintFault(info.settings_error);
    showQuestions(agenda.waiting.flatMap((run) => run.questions.map((question) => ({ question, run }))));
    paintLists(agenda);
    paintLatest(runs.filter((run) => !isListed(run)));
  }
  return { node: el("div", "stack narrow", header, fault, cards, lists, objective.node, latest), refresh };
}
