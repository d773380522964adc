// Requests to the daemon. The page polls and holds no stream, since all windows share six connections.

export class Refusal extends Error {
  /** @param {number} status @param {string} message @param {Record<string, unknown>} answer */
  constructor(status, message, answer = {}) {
    super(message);
    this.status = status;
    this.answer = answer;
  }
}

/** Moves the link's token out of the address bar. Unlike a cookie, what is stored here stays with this port. */
export async function adoptToken() {
  const given = new URLSearchParams(location.search).get("token");
  if (given === null) return;
  history.replaceState(null, "", `/${location.hash}`);
  // A link that was cut off must not lock out the other tabs.
  const tried = await fetch("/api/version", { headers: authorisation(given) }).catch(() => undefined);
  if (tried?.status !== 401) localStorage.setItem("token", given);
}

/** @param {string} token */
function authorisation(token) {
  return { Authorization: `Bearer ${encodeURIComponent(token)}` };
}

/**
 * @template Answer
 * @param {string} method
 * @param {string} path
 * @param {object} [content] a Blob goes as a zip, anything else as JSON
 * @returns {Promise<Answer>}
 */
export async function request(method, path, content) {
  const isZip = content instanceof Blob;
  const type = `application/${isZip ? "zip" : "json"}`;
  const headers = { ...authorisation(localStorage.getItem("token") ?? ""), "Content-Type": type };
  const body = isZip ? content : content && JSON.stringify(content);
  const response = await fetch(`/api${path}`, { method, headers, body }).catch(() => {
    throw new Refusal(0, "The daemon is not answering. Is it still running?");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  if (response.status === 401) throw new Refusal(401, "This page needs its token. Open the daemon's link again.");
  throw new Refusal(response.status, explain(answer.error ?? { message: response.statusText }), answer);
}

/** Leaves out a hint that is about the command line. @param {Failure} error */
export function explain({ message, hint }) {
  const parts = [message, /`loopwright |(^|\s)--\w/.test(hint ?? "") ? null : hint];
  return parts.flatMap((part) => (part ? part.charAt(0).toUpperCase() + part.slice(1) : [])).join(". ");
}

/**
 * Calls `work` again and again until `signal` fires or what it asks for is gone; at once if it gives true.
 * @param {() => Promise<unknown>} work
 * @param {AbortSignal} signal
 */
export async function poll(work, signal) {
  while (!signal.aborted) {
    const outcome = await work().catch((/** @type {unknown} */ error) => error);
    if (outcome instanceof Refusal && outcome.status === 404) return;
    const isSlow = document.hidden || outcome instanceof Error;
    if (outcome !== true) await new Promise((wake) => setTimeout(wake, isSlow ? 2000 : 300));
  }
}
