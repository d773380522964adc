// A unified diff, coloured line by line.

import { el } from "./dom.js";

const SHORT_LINES = 40;
const MAX_LINES = 3000;

/** @param {string} diff */
export function diffView(diff) {
  const lines = diff.trimEnd().split("\n");
  // A removed line can itself begin with two dashes, so a file's header is known by the hunk that follows.
  const startsFile = (/** @type {number} */ at) =>
    lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ") && lines[at + 2]?.startsWith("@@");
  const rows = lines.flatMap((text, at) => {
    if (startsFile(at - 1)) return [];
    if (!startsFile(at)) return { kind: { "+": "added", "-": "removed", "@": "hunk" }[text.charAt(0)] ?? "", text };
    const named = lines[at + 1] === "+++ /dev/null" ? text : (lines[at + 1] ?? "");
    return { kind: "file", text: named.replace(/^\S+ ([ab]\/)?/, "") };
  });
  const ofKind = (/** @type {string} */ wanted) => rows.filter(({ kind }) => kind === wanted);
  const files = ofKind("file").map(({ text }) => text);
  function draw() {
    const shown = rows.slice(0, MAX_LINES).map(({ kind, text }) => el("span", kind, `${text}\n`));
    const rest = rows.length > MAX_LINES && el("span", "hunk", "The rest is in `loopwright show --diff`.");
    return el("pre", { className: "diff", tabIndex: 0 }, el("code", "", ...shown, rest));
  }
  const summary = `+${ofKind("added").length} −${ofKind("removed").length}  ${files.join(", ")}`;
  return { summary, isShort: rows.length <= SHORT_LINES, draw };
}
