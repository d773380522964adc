// What a lesson adds to a conversation: its buttons, handing in, and the learner's progress.

import { request } from "./api.js";
import { el } from "./dom.js";
import { attempt, button, time } from "./widgets.js";

const LEVELS = 5;
// The daemon states the limit that counts. This one keeps the browser from reading a whole disk first.
const MAX_UPLOAD_MIB = 20;
// Below the folder that was picked, whatever that is called.
const NEVER_WANTED = /\/(\.git|node_modules|\.?venv|site-packages|__pycache__|\.\w+_cache|target)\//;

/** @param {File} file @returns {Promise<{path: string, base64: string}>} */
function encode(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ path: file.webkitRelativePath || file.name, base64: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

/** @param {string} label @param {Partial<HTMLInputElement>} kind @param {(files: File[]) => Promise<unknown>} send */
function picker(label, kind, send) {
  const input = el("input", { type: "file", hidden: true, ...kind });
  const control = button(label, () => input.click());
  input.onchange = () => {
    const files = [...(input.files ?? [])].filter((file) => !NEVER_WANTED.test(file.webkitRelativePath));
    input.value = "";
    attempt(input, () => {
      if (files.reduce((bytes, file) => bytes + file.size, 0) <= MAX_UPLOAD_MIB * 2 ** 20) return send(files);
      throw new Error(`That is more than ${MAX_UPLOAD_MIB} MiB. Hand in only your source files.`);
    });
  };
  return { control, input };
}

/** @param {string} path of the conversation @param {(action: string) => Promise<void>} say */
export function tutorActions(path, say) {
  const handIn = (/** @type {object | undefined} */ work) => request("POST", `${path}/hand-in`, work);
  const handInFiles = async (/** @type {File[]} */ files) => handIn({ files: await Promise.all(files.map(encode)) });
  const single = picker("Hand in a file", { id: "file", accept: ".py,.zip" }, (files) =>
    /\.zip$/i.test(files[0]?.name ?? "") ? handIn(files[0]) : handInFiles(files),
  );
  const folder = picker("Hand in a folder", { id: "folder", webkitdirectory: true }, handInFiles);
  const exercise = button("New exercise", () => say("exercise"));
  const onExercise = [
    button("Show it again", () => request("POST", `${path}/messages`, { text: "/show" })),
    button("Hint", () => say("hint")),
    single.control,
    folder.control,
  ];
  const node = el(
    "div",
    { className: "row tutoring", hidden: true },
    exercise,
    ...onExercise,
    single.input,
    folder.input,
  );
  /** @param {Learner | null} learner @param {boolean} busy */
  function update(learner, busy) {
    node.hidden = !learner;
    exercise.disabled = busy;
    for (const control of onExercise) control.disabled = busy || !learner?.exercise;
  }
  return { node, update };
}

/** @param {Learner["history"][number]} entry */
function result({ title, at, passed, total }) {
  const tone = !total ? "" : passed === total ? "good" : "warn";
  const score = el("span", `pill ${tone}`, total ? `${passed} of ${total}` : "No score");
  return el("li", "", el("div", "", el("p", "", title), el("p", "facts", time(at))), score);
}

/** @param {Learner} learner */
export function learnerPanel({ name, level, level_name, exercise, history }) {
  const steps = Array.from({ length: LEVELS }, (_, step) => el("i", step < level ? "reached" : ""));
  return [
    el("h2", "caption", name),
    el("p", "level", `Level ${level}: ${level_name}`),
    el("div", { className: "steps", ariaHidden: "true" }, ...steps),
    el("h3", "caption", "Exercise"),
    exercise ? el("p", "", exercise.title) : el("p", "muted", "None is open."),
    el("h3", "caption", "History"),
    history.length
      ? el("ol", "", ...history.map(result))
      : el("p", "muted", "Scores appear here once you hand in work."),
  ];
}
