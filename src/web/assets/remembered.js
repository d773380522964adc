// What outlasts a view: drafts, comments and how far a list was opened.

/** @template Value @param {string} key @param {Value} otherwise @returns {Value} */
export function recall(key, otherwise, storage = sessionStorage) {
  return JSON.parse(storage.getItem(key) ?? "null") ?? otherwise;
}

/** @param {string} key @param {unknown} value nothing, to forget it */
export function remember(key, value, storage = sessionStorage) {
  if (value) storage.setItem(key, JSON.stringify(value));
  else storage.removeItem(key);
}

/**
 * Keeps what is typed into `field`, until `clearDraft`.
 * @template {HTMLInputElement | HTMLTextAreaElement} Field
 * @param {string} key
 * @param {Field} field
 */
export function drafted(key, field) {
  field.dataset.draft = `draft ${key}`;
  field.value = recall(field.dataset.draft, "");
  field.addEventListener("input", () => remember(`draft ${key}`, field.value));
  return field;
}

/** @param {HTMLInputElement | HTMLTextAreaElement} field */
export function clearDraft(field) {
  field.value = "";
  remember(field.dataset.draft ?? "", undefined);
}
