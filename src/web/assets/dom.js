// The only way in which the page makes elements. Strings become text nodes, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>} properties or class names
 * @param {Child[]} children
 */
export function el(tag, properties, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, typeof properties === "string" ? { className: properties } : properties);
  return fill(node, ...children);
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return fill(node, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const present = children.filter((child) => child !== false && child !== null && child !== undefined);
  parent.replaceChildren(...present.map((child) => (typeof child === "number" ? String(child) : child)));
  return parent;
}

/**
 * Returns a function that draws `data` into `parent`, unless that is there already. Focus stays where it was.
 * @template Data
 * @param {HTMLElement} parent
 * @param {(data: Data) => Child[]} draw
 * @returns {(data: Data) => void}
 */
export function painter(parent, draw) {
  let painted = "";
  return (data) => {
    const wanted = JSON.stringify(data);
    if (wanted === painted) return;
    painted = wanted;
    const focused = parent.contains(document.activeElement) && document.activeElement;
    fill(parent, ...draw(data));
    if (!focused) return;
    const identity = (/** @type {Element} */ node) => node.getAttribute("href") ?? node.ariaLabel ?? node.textContent;
    const controls = [.../** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("a, button"))];
    const same = controls.find((control) => identity(control) === identity(focused));
    if (same) same.focus({ preventScroll: true });
    else holdFocus(parent);
  };
}

/** For a part whose focused control is gone, so that the next Tab goes on from there. @param {HTMLElement} part */
export function holdFocus(part) {
  part.tabIndex = -1;
  part.focus({ preventScroll: true });
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** Runs `change`, and keeps a box that was scrolled to its end there. @param {HTMLElement} box @param {() => void} change */
export function keepingEnd(box, change) {
  const wasAtEnd = isAtEnd(box);
  change();
  if (wasAtEnd) box.scrollTop = box.scrollHeight;
}

/** @param {HTMLElement} box */
export function isAtEnd(box) {
  return box.scrollHeight - box.scrollTop - box.clientHeight < 40;
}
