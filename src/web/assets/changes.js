// Every file that a run has changed, with the tests set apart. A diff is fetched when its file is opened.

import { request } from "./api.js";
import { diffView } from "./diff.js";
import { el, fill } from "./dom.js";
import { drawMarkup } from "./markdown.js";
import { attempt, counted } from "./widgets.js";

/** Files start open while their lines come to no more. */
const OPEN_LINES = 400;

/** @type {[heading: string, tone: string, holds: (file: ChangedFile) => boolean][]} */
const GROUPS = [
  ["Existing tests that changed", "warn", ({ tests, change }) => tests && change !== "new"],
  ["Files", "", ({ tests }) => !tests],
  ["New tests", "", ({ tests, change }) => tests && change === "new"],
];

/** @param {string} id of the run @param {Parameters<typeof diffView>[2]} comments */
export function changesView(id, comments) {
  const node = el("div", "stack tight");
  /** @type {Map<string, boolean>} whether the user has each file open */
  const opened = new Map();
  let drawn = "";

  /** @param {ChangedFile} file @param {string} tone @param {boolean} isOpenAtFirst */
  function card({ path, change, added, removed }, tone, isOpenAtFirst) {
    const counts = added === null ? "not text" : `+${added} −${removed}`;
    const summary = el(
      "summary",
      "",
      el("b", "", path),
      el("span", "", `${change === "changed" ? "" : `${change}  `}${counts}`),
    );
    const details = el("details", `card file ${tone}`, summary);
    async function load() {
      /** @type {{diff: string, blocks: Markup[] | null}} */
      const { diff, blocks } = await request("GET", `/runs/${id}/diff?path=${encodeURIComponent(path)}`);
      details.append(blocks ? el("div", "prose", ...blocks.map(drawMarkup)) : diffView(path, diff, comments));
    }
    details.ontoggle = () => {
      opened.set(path, details.open);
      if (details.open && details.childElementCount === 1) attempt(details, load);
    };
    details.open = opened.get(path) ?? isOpenAtFirst;
    return details;
  }

  /** @param {Run} run */
  async function refresh({ tasks, pruned }) {
    const wanted = JSON.stringify([pruned, tasks.flatMap(({ id, files }) => (files.length ? [id, files] : []))]);
    if (wanted === drawn) return;
    /** @type {ChangedFile[]} */
    const files = pruned ? [] : await request("GET", `/runs/${id}/files`);
    drawn = wanted;
    const sum = (/** @type {"added" | "removed"} */ side) =>
      files.reduce((lines, file) => lines + (file[side] ?? 0), 0);
    let room = OPEN_LINES;
    const fits = (/** @type {ChangedFile} */ { added, removed }) => {
      room -= 10 + (added ?? 0) + (removed ?? 0);
      return room >= 0;
    };
    const groups = GROUPS.flatMap(([heading, tone, holds]) => {
      const cards = files.filter(holds).map((file) => card(file, tone, fits(file)));
      const needsHeading = cards.length > 0 && files.some(({ tests }) => tests);
      return [needsHeading && el("h3", `caption ${tone}`, heading), ...cards];
    });
    const total = `${counted(files.length, "file")}, +${sum("added")} −${sum("removed")}`;
    const none = pruned ? "Its snapshots have been pruned." : "No file has changed.";
    fill(node, el("p", "muted total", files.length ? total : none), ...groups);
  }
  return { node, refresh };
}
