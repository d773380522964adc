// Small parts that several views use.

import { el, find } from "./dom.js";

const NOTICE_MILLIS = 8000;
const REPEAT_MILLIS = 1000;
const REPEAT_PIXELS = 12;

/** A second click on one spot was meant for what was there, and not for a button that has moved under the pointer. */
export function ignoreRepeatedClicks() {
  /** @type {{control: Element | null, x: number, y: number, at: number}} */
  let last = { control: null, x: 0, y: 0, at: -Infinity };
  const screen = (/** @type {MouseEvent} */ event) => {
    // The keyboard's clicks have no count.
    if (event.detail === 0 || !(event.target instanceof Element)) return;
    const [control, { clientX: x, clientY: y, timeStamp: at }] = [event.target.closest("button"), event];
    const isRepeat = at - last.at < REPEAT_MILLIS && Math.hypot(x - last.x, y - last.y) < REPEAT_PIXELS;
    if (control && isRepeat && control !== last.control) {
      event.preventDefault();
      event.stopPropagation();
    } else last = { control, x, y, at };
  };
  addEventListener("click", screen, { capture: true });
}

/** @param {string} text @param {"good" | "bad"} tone */
export function notify(text, tone = "good") {
  const notice = el("p", { className: `notice ${tone}`, onclick: () => notice.remove() }, text);
  find("#notices").replaceChildren(notice);
  setTimeout(() => notice.remove(), NOTICE_MILLIS);
}

/** Runs `work` once at a time, and tells of its failure. @param {HTMLElement} control @param {() => unknown} work */
export async function attempt(control, work) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    notify(error instanceof Error ? error.message : String(error), "bad");
  }
  control.ariaBusy = null;
}

/** @param {string} label @param {() => unknown} work */
export function button(label, work, className = "") {
  const node = el("button", { type: "button", className }, label);
  node.onclick = () => attempt(node, work);
  return node;
}

/** @param {string} className @param {() => unknown} work @param {Child[]} children */
export function form(className, work, ...children) {
  const node = el("form", className, ...children);
  node.onsubmit = (event) => {
    event.preventDefault();
    attempt(node, work);
  };
  return node;
}

/** Enter sends its form; Shift and Enter start a new line. @param {Partial<HTMLTextAreaElement>} properties */
export function textArea(properties) {
  const node = el("textarea", properties);
  node.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    node.form?.requestSubmit();
  };
  return node;
}

/** @param {string} heading @param {Child[]} advice */
export function empty(heading, ...advice) {
  return el("div", "empty", el("h2", "", heading), ...advice);
}

/** @type {Record<Fate["kind"] | UndoState, [string, string]>} */
const AFTERWARDS = {
  merged: ["good", "Merged"],
  discarded: ["", "Discarded"],
  continued: ["", "Continued"],
  undone: ["", "Undone"],
  partly_undone: ["warn", "Partly undone"],
  partly_brought_back: ["warn", "Partly brought back"],
};

/** @param {Standing} run @returns {[string, string]} its tone and its words */
function standing({ status, verified, awaits_answer, needless, fate, undo }) {
  const afterwards = fate?.kind ?? undo;
  if (afterwards) return AFTERWARDS[afterwards];
  if (needless) return ["good", "Nothing to do"];
  if (status === "done") return verified ? ["good", "Verified"] : ["warn", "Not verified"];
  if (awaits_answer) return ["warn", "Needs an answer"];
  return [{ queued: "", planned: "", running: "active", paused: "warn", failed: "bad" }[status], capital(status)];
}

/** @param {Standing} run */
export function statusPill(run) {
  const [tone, words] = standing(run);
  return el("span", `pill ${tone}`, words);
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} text that names commands between backquotes */
export function withCode(text) {
  return text.split(/`([^`\n]+)`/).map((part, place) => (place % 2 ? el("code", "", part) : part));
}

/** @param {string} path */
export function folder(path) {
  return el("span", { title: path }, path.split("/").pop());
}

/** @type {Intl.DateTimeFormatOptions} */
const DATE = { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };
const [dates, datesWithYear] = [DATE, { ...DATE, year: /** @type {const} */ ("numeric") }].map(
  (options) => new Intl.DateTimeFormat(undefined, options),
);

/** The year is given for what is to come, and for other years. @param {string} when in RFC 3339 */
export function time(when) {
  const [date, now] = [new Date(when), new Date()];
  const needsYear = date.getTime() > now.getTime() + 1000 || date.getFullYear() !== now.getFullYear();
  return el("time", { dateTime: when, title: when }, (needsYear ? datesWithYear : dates)?.format(date));
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}
