// One conversation, with the model or with the tutor.

import { explain, poll, request } from "./api.js";
import { el, fill, isAtEnd, keepingEnd, painter } from "./dom.js";
import { drawMarkup } from "./markdown.js";
import { clearDraft, drafted } from "./remembered.js";
import { learnerPanel, tutorActions } from "./tutor.js";
import { button, empty, form, textArea } from "./widgets.js";

const OPENINGS = {
  chat: [
    "Ask about the workspace",
    "For example, where a feature lives, or why a test fails. /run OBJECTIVE starts a run.",
  ],
  tutor: ["Ready for an exercise?", "Exercises are in Python. Name a topic below, or just press New exercise."],
};

/** @param {Message} message */
function bubble({ speaker, text, blocks, run }) {
  if (speaker === "user") return el("div", "message user lines", text);
  const link = !!run && el("p", "", el("a", { href: `#/runs/${run}` }, `Watch run ${run}`));
  return el("div", "message assistant prose", ...blocks.map(drawMarkup), link);
}

/** @param {string} id @param {AbortSignal} signal @returns {View} */
export function conversationView(id, signal) {
  const path = `/conversations/${id}`;
  const [messages, status, live] = [el("div", "messages"), el("div", ""), el("p", { ariaHidden: "true" })];
  const log = el("div", { className: "log", role: "log", tabIndex: 0 }, messages, status);
  const input = drafted(
    path,
    textArea({
      id: "message",
      rows: 1,
      required: true,
      placeholder: "Write a message",
      ariaLabel: "Message",
    }),
  );
  const [send, stop] = [el("button", "primary", "Send"), button("Stop", () => request("POST", `${path}/stop`))];
  const learner = el("aside", { className: "panel learner", ariaLabel: "Your progress", hidden: true });
  const paintLearner = painter(learner, learnerPanel);
  live.className = "lines muted";
  stop.hidden = true;
  let isBusy = false;

  /** @param {string} [action] */
  async function say(action) {
    await request("POST", `${path}/messages`, { text: input.value, action });
    clearDraft(input);
    input.focus();
    log.scrollTop = log.scrollHeight;
  }
  const tutoring = tutorActions(path, say);

  const paintStatus = painter(
    status,
    (/** @type {Pick<Conversation, "busy" | "error" | "kind"> & {isEmpty: boolean}} */ now) => {
      if (now.busy) return [el("div", "message assistant", el("p", "writing", "Working on it"), fill(live))];
      if (now.error) return [el("p", "notice bad lines", explain(now.error))];
      const [heading = "", advice] = OPENINGS[now.kind];
      return [now.isEmpty && empty(heading, el("p", "", advice))];
    },
  );

  async function refresh() {
    /** @type {Conversation} */
    const { kind, busy, error, messages: all, learner: profile } = await request("GET", path);
    const [wasAtEnd, added] = [isAtEnd(log), all.slice(messages.childElementCount).map(bubble)];
    if (document.activeElement === stop && !busy) input.focus();
    keepingEnd(log, () => {
      messages.append(...added);
      paintStatus({ kind, busy, error, isEmpty: all.length === 0 });
      [send.hidden, stop.hidden] = [busy, !busy];
      tutoring.update(profile, busy);
    });
    // A long answer is read from its start, where a score stands.
    const latest = added.at(-1);
    if (latest && (wasAtEnd || profile)) log.scrollTop = latest.offsetTop;
    isBusy = busy;
    learner.hidden = !profile;
    if (profile) paintLearner(profile);
  }

  poll(async () => {
    if (!isBusy) return;
    /** @type {{live: Live | null}} */
    const now = await request("GET", `${path}/live`);
    keepingEnd(log, () => fill(live, now.live?.text));
  }, signal);
  const back = el("a", { href: "#/chat", className: "back" }, "‹ All conversations");
  const talk = el(
    "section",
    "panel talk",
    log,
    tutoring.node,
    form("row joined", () => say(), input, send, stop),
  );
  return { node: el("div", "conversation", back, talk, learner), refresh };
}
