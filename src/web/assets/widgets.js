// Small parts that several views use.

import { el, find } from "./dom.js";

const NOTICE_MILLIS = 8000;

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

/** @param {{status: Status, verified: boolean, awaits_answer?: boolean}} run */
export function statusPill({ status, verified, awaits_answer }) {
  if (status === "done")
    return verified ? el("span", "pill good", "Verified") : el("span", "pill warn", "Not verified");
  if (status === "paused" && awaits_answer) return el("span", "pill warn", "Needs an answer");
  const tone = { queued: "", planned: "", running: "active", paused: "warn", failed: "bad" }[status];
  return el("span", `pill ${tone}`, status.charAt(0).toUpperCase() + status.slice(1));
}

const dates = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  day: "numeric",
  month: "short",
  hour: "numeric",
  minute: "2-digit",
});

/** @param {string} when in RFC 3339 */
export function time(when) {
  return el("time", { dateTime: when, title: when }, dates.format(new Date(when)));
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}
