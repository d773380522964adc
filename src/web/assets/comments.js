// Comments on the lines of a run's diff. They are kept in this browser until they become a follow-up run.

import { startFollowUp } from "./actions.js";
import { el, holdFocus } from "./dom.js";
import { clearDraft, drafted, recall, remember } from "./remembered.js";
import { button, counted, form } from "./widgets.js";

/** @param {string} id of the run */
export function commentsOn(id) {
  const key = `comments ${id}`;
  /** @type {Record<string, LineComment>} by the place of its line */
  const all = recall(key, {}, localStorage);
  const label = "What should be different?";
  const objective = drafted(key, el("textarea", { id: "correction", rows: 2, placeholder: label, ariaLabel: label }));
  const send = el("button", "");

  function save() {
    const count = Object.keys(all).length;
    remember(key, count > 0 && all, localStorage);
    send.textContent = `Start a follow-up run${count ? ` with ${counted(count, "comment")}` : ""}`;
    send.className = count ? "primary" : "";
  }

  /** @param {Omit<LineComment, "text">} line */
  const placeOf = (line) => JSON.stringify([line.path, line.line, line.quote]);

  /** @param {Omit<LineComment, "text">} line */
  function editor(line) {
    const [place, ariaLabel] = [placeOf(line), `Comment on line ${line.line} of ${line.path}`];
    const field = el("textarea", { value: all[place]?.text ?? "", ariaLabel, placeholder: "Your comment" });
    field.oninput = () => {
      if (field.value.trim()) all[place] = { ...line, text: field.value };
      else delete all[place];
      save();
    };
    function remove() {
      delete all[place];
      save();
      if (node.previousElementSibling instanceof HTMLElement) holdFocus(node.previousElementSibling);
      node.remove();
    }
    const node = el("div", "comment row joined", field, button("Remove", remove, "quiet"));
    return node;
  }

  async function start() {
    await startFollowUp(id, "continue", { objective: objective.value, comments: Object.values(all) });
    clearDraft(objective);
    remember(key, undefined, localStorage);
  }

  save();
  const advice = el("p", "muted grow", "A click on a line's number adds a comment.");
  return {
    node: form("stack tight follow-up", start, objective, el("div", "row", advice, send)),
    editor,
    has: (/** @type {Omit<LineComment, "text">} */ line) => placeOf(line) in all,
  };
}
