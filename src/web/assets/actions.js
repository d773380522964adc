// What can be done with a run. Each request names the state that it wants.

import { Refusal, request } from "./api.js";
import { el, fill } from "./dom.js";
import { button, capital, counted, notify } from "./widgets.js";

/** @param {string} id @param {string} route @param {object} body */
export async function startFollowUp(id, route, body) {
  /** @type {{run: string}} */
  const { run } = await request("POST", `/runs/${id}/${route}`, body);
  location.hash = `#/runs/${run}`;
}

/** @param {string} id @param {boolean} squash @param {HTMLElement} obstacle where to say why it was not merged */
async function merge(id, squash, obstacle) {
  fill(obstacle, el("p", "writing", "Running the check on the merged files"));
  try {
    /** @type {{into: string, check: string | null}} */
    const { into, check } = await request("POST", `/runs/${id}/merge`, { squash });
    fill(obstacle);
    notify(`Merged into ${into}. ${check ? "The check passes." : "There was no check to run."}`);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const resolve = button("Start a run that mends this", () => startFollowUp(id, "merge", { resolve: true }));
    const parts = [el("b", "", "Nothing was merged."), el("pre", "lines", error.message)];
    fill(
      obstacle,
      el("div", "notice bad stack tight", ...parts, error.answer.merged === false && el("p", "", resolve)),
    );
  }
}

/** @param {Run} run */
async function discard({ run, branch }) {
  if (!confirm(`Discard this run${branch ? " and its commits" : ""}? Its diff stays readable.`)) return;
  /** @type {{branch: string | null, files: string[]}} */
  const told = await request("POST", `/runs/${run}/discard`);
  notify(
    ["Discarded.", told.branch, told.files.length > 0 && "Its changes are still in your files."]
      .filter(Boolean)
      .join(" "),
  );
}

/** @param {string} id @param {boolean} undone @param {boolean} force */
async function undo(id, undone, force = false) {
  /** @type {Undone} */
  const { files, conflicts } = await request("POST", `/runs/${id}/undo`, { undone, force });
  const done = `${undone ? "Undid" : "Brought back"} the changes to ${counted(files.length, "file")}.`;
  if (conflicts.length === 0) notify(done);
  else notify(`${done} Left as they are, since your later edits overlap: ${conflicts.join(", ")}`, "bad");
}

/** @param {Run} run @param {HTMLElement} obstacle */
export function steering(run, obstacle) {
  const [id, may] = [run.run, (/** @type {Action} */ action) => run.actions.includes(action)];
  const post = (/** @type {string} */ route) => () => request("POST", `/runs/${id}/${route}`);
  return [
    may("discard") && button("Discard", () => discard(run), "quiet"),
    may("merge") &&
      Object.assign(
        button("Squash", () => merge(id, true, obstacle)),
        { title: "Merge as one commit" },
      ),
    may("merge") && button("Merge", () => merge(id, false, obstacle), run.status === "done" ? "primary" : ""),
    may("stop") && button("Stop", post("stop")),
    may("resume") && button("Resume", post("resume"), "primary"),
  ];
}

/** @param {Pick<Run, "run" | "actions" | "undo" | "left">} run */
export function undoing({ run, actions, undo: state, left }) {
  const wasUndoing = state !== "partly_brought_back";
  const force = () =>
    confirm(`Overwrite your edits to ${left.join(", ")}? Copies are kept.`) && undo(run, wasUndoing, true);
  const isStuck = left.length > 0 && actions.includes("undo");
  return [
    isStuck &&
      el("span", "pill warn", `${capital(state?.replaceAll("_", " ") ?? "")}: ${counted(left.length, "file")} left`),
    actions.includes("undo") && button("Undo", () => undo(run, true)),
    actions.includes("bring_back") && button("Bring back", () => undo(run, false)),
    isStuck && button("Complete it over my edits", force),
  ];
}
