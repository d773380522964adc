// One file's whole diff, with the numbers of its new lines.

import { el } from "./dom.js";

/** The browser lays out only the blocks that are in view. */
const BLOCK_LINES = 200;

/** @param {string} path @param {string} diff @param {ReturnType<typeof import("./comments.js").commentsOn>} comments */
export function diffView(path, diff, comments) {
  let next = 1;
  const rows = diff
    .replace(/\n$/, "")
    .split("\n")
    .slice(2)
    .flatMap((text) => {
      const kind = { "+": "added", "-": "removed", " ": "" }[text.charAt(0)];
      next = Number(text.match(/^@@ -\S+ \+(\d+)/)?.[1] ?? next);
      if (kind === undefined) return el("div", "line hunk", el("span", ""), el("code", "", text));
      const line = { path, line: Math.max(kind === "removed" ? next : next++, 1), quote: text.replace(/^ /, "") };
      const ariaLabel = `Comment on ${kind === "removed" ? "the line removed before " : ""}line ${line.line}`;
      const number = el(
        "button",
        { type: "button", ariaLabel, tabIndex: kind ? 0 : -1 },
        kind !== "removed" && line.line,
      );
      const row = el("div", `line ${kind}`, number, el("code", "", text));
      number.onclick = () => {
        if (!row.nextElementSibling?.matches(".comment")) row.after(comments.editor(line));
        row.nextElementSibling?.querySelector("textarea")?.focus();
      };
      return comments.has(line) ? [row, comments.editor(line)] : row;
    });
  if (rows.length === 0) return el("p", "muted", "The file is empty.");
  const blocks = Array.from({ length: Math.ceil(rows.length / BLOCK_LINES) }, (_, block) =>
    el("div", "", ...rows.slice(block * BLOCK_LINES, (block + 1) * BLOCK_LINES)),
  );
  return el("div", "diff", ...blocks);
}
