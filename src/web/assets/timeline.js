// A run's events as they come. Only the newest are drawn, so a long run costs no more than a short one.

import { poll, request } from "./api.js";
import { el, isAtEnd, keepingEnd, painter } from "./dom.js";
import { entryFor } from "./entries.js";
import { button } from "./widgets.js";

const WINDOW = 200;

/** @param {Live | null} reply */
function liveReply(reply) {
  const caption = reply && el("p", "writing", `${reply.role.replaceAll("_", " ")} is writing`);
  return [caption, !!reply?.text && el("pre", { ariaHidden: "true" }, reply.text)];
}

/** @param {string} id @param {AbortSignal} signal @param {() => void} onEvents */
export function timeline(id, signal, onEvents) {
  /** @type {(() => HTMLElement)[]} */
  const entries = [];
  /** @type {Set<number>} */
  const started = new Set();
  // The entries from `first` up to `end` are drawn.
  let [first, end, isDue] = [0, 0, false];
  const [list, live] = [el("div", "entries"), el("div", "live")];
  const earlier = button("Show earlier", showEarlier, "quiet wide");
  const waiting = el("p", "muted", "Nothing has happened yet.");
  const node = el("div", { className: "timeline", tabIndex: 0, role: "log" }, waiting, earlier, list, live);
  earlier.hidden = true;

  function showEarlier() {
    const [last, fromEnd] = [first, node.scrollHeight - node.scrollTop];
    first = Math.max(first - WINDOW, 0);
    list.prepend(...entries.slice(first, last).map((draw) => draw()));
    earlier.hidden = first === 0;
    node.scrollTop = node.scrollHeight - fromEnd;
  }

  function drawNew() {
    isDue = false;
    // What someone has scrolled back to read is not taken from under them, short of a flood.
    const room = isAtEnd(node) ? WINDOW : Math.max(end - first + WINDOW, 10 * WINDOW);
    keepingEnd(node, () => {
      for (; first < entries.length - room; first++) list.firstChild?.remove();
      list.append(...entries.slice(Math.max(first, end)).map((draw) => draw()));
      end = entries.length;
      earlier.hidden = first === 0;
      waiting.hidden = end > 0;
    });
    onEvents();
  }

  /** @param {RunEvent} event */
  function hear(event) {
    if (event.event === "run_started") started.clear();
    if (event.event === "task_started") started.add(event.task);
    const entry = entryFor(event);
    if (entry) entries.push(entry);
    if (!isDue) setTimeout(drawNew, 50);
    isDue = true;
  }

  let after = 0;
  const paintLive = painter(live, liveReply);
  poll(async () => {
    /** @type {{events: RunEvent[], last: number, live: Live | null}} */
    const log = await request("GET", `/runs/${id}/log?after=${after}`);
    after = log.last;
    log.events.forEach(hear);
    keepingEnd(node, () => paintLive(log.live));
    return log.events.length > WINDOW;
  }, signal);
  return { node, started: () => [...started] };
}
