// Draws the tree that the daemon parsed from Markdown. Only the elements listed here can come of it.

import { el } from "./dom.js";

const TAGS = /** @type {const} */ ([
  ...["p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "ul", "ol", "li", "hr", "br", "pre", "code"],
  ...["em", "strong", "del", "a", "span", "table", "thead", "tbody", "tr", "th", "td"],
]);

/** @param {Markup} markup @returns {Node | string} */
export function drawMarkup(markup) {
  if (typeof markup === "string") return markup;
  const tag = /** @type {keyof HTMLElementTagNameMap} */ (TAGS.find((known) => known === markup.tag) ?? "span");
  const node = el(tag, markup.class ? `token-${markup.class}` : "");
  for (const child of markup.children) node.append(drawMarkup(child));
  if (node instanceof HTMLAnchorElement && /^https?:\/\//i.test(markup.href ?? "")) {
    Object.assign(node, { href: markup.href, title: markup.href, target: "_blank", rel: "noopener noreferrer" });
  }
  if (node instanceof HTMLOListElement) node.start = markup.start ?? 1;
  if (tag === "pre") node.tabIndex = 0;
  return node;
}
