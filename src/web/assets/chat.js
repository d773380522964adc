// The saved conversations, beside the one that is open.

import { request } from "./api.js";
import { conversationView } from "./conversation.js";
import { el, painter } from "./dom.js";
import { button, empty, time } from "./widgets.js";

/** @param {ConversationSummary["kind"]} kind */
async function begin(kind) {
  /** @type {ConversationSummary} */
  const { id } = await request("POST", "/conversations", { kind });
  location.hash = `#/chat/${id}`;
}

/** @param {ConversationSummary} conversation @param {boolean} isOpen */
function row({ id, kind, title, updated }, isOpen) {
  const name = title || (kind === "tutor" ? "New lesson" : "New chat");
  async function remove() {
    if (!confirm(`Delete “${name}”? This cannot be undone.`)) return;
    await request("DELETE", `/conversations/${id}`);
    if (isOpen) location.hash = "#/chat";
  }
  const facts = el("span", "facts", kind === "tutor" && el("span", "", "Tutor"), time(updated));
  return el(
    "li",
    isOpen ? "open" : "",
    el("a", { href: `#/chat/${id}`, ariaCurrent: isOpen ? "page" : null }, el("strong", "", name), facts),
    Object.assign(button("✕", remove, "quiet"), { ariaLabel: `Delete ${name}`, title: "Delete" }),
  );
}

/** @param {string} id of the open conversation, or empty @param {AbortSignal} signal @returns {View} */
export function chatView(id, signal) {
  const list = el("ul", "");
  const paint = painter(list, (/** @type {ConversationSummary[]} */ all) =>
    all.length
      ? all.map((conversation) => row(conversation, String(conversation.id) === id))
      : [el("li", "muted", "Your conversations are kept here. Start a chat about the workspace, or a lesson.")],
  );
  const starters = [
    button("New chat", () => begin("chat"), "grow"),
    button("New lesson", () => begin("tutor"), "grow"),
  ];
  const side = el(
    "nav",
    { className: "conversations", ariaLabel: "Conversations" },
    el("div", "row", ...starters),
    list,
  );
  const open = id ? conversationView(id, signal) : undefined;
  const advice =
    "A chat answers from the workspace's files, and can start runs. A lesson sets you an exercise, and tests what you hand in.";
  const content = open?.node ?? el("div", "panel talk", empty("Ask, or learn", el("p", "", advice)));
  async function refresh(/** @type {Agenda} */ agenda) {
    paint(await request("GET", "/conversations"));
    await open?.refresh(agenda);
  }
  return { node: el("div", id ? "chat is-open" : "chat", side, content), refresh };
}
