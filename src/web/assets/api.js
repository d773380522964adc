// Requests to the daemon, and its streams of events.

const RETRY_MILLIS = 1000;

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Moves the link's token out of the address bar. Unlike a cookie, what is stored here stays with this port. */
export function adoptToken() {
  const given = new URLSearchParams(location.search).get("token");
  if (given === null) return;
  localStorage.setItem("token", given);
  history.replaceState(null, "", `/${location.hash}`);
}

function token() {
  return encodeURIComponent(localStorage.getItem("token") ?? "");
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
  const headers = { Authorization: `Bearer ${token()}`, "Content-Type": `application/${isZip ? "zip" : "json"}` };
  const body = isZip ? content : content && JSON.stringify(content);
  const response = await fetch(`/api${path}`, { method, headers, body }).catch(() => {
    throw new Refusal(0, "The daemon is not answering. Is it still running?");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw new Refusal(response.status, explain(answer.error ?? { message: response.statusText }));
}

/** @param {{message: string, hint?: string | null}} error */
export function explain({ message, hint }) {
  return [message, hint].flatMap((part) => (part ? part.charAt(0).toUpperCase() + part.slice(1) : [])).join(". ");
}

/**
 * Follows a stream until `signal` fires, going on after the last event whenever the connection drops.
 * A hidden tab lets go, since a browser allows only six connections to one server.
 * @param {string} path
 * @param {Record<string, (data: never) => void>} listeners by event name
 * @param {AbortSignal} signal
 * @param {() => void} [onDrop]
 */
export function follow(path, listeners, signal, onDrop) {
  /** @type {EventSource | undefined} */
  let source;
  let after = "0";
  const connect = () => {
    source?.close();
    if (signal.aborted || document.hidden) return;
    source = new EventSource(`/api${path}?token=${token()}&after=${after}`);
    for (const [name, listener] of Object.entries(listeners)) {
      source.addEventListener(name, (event) => {
        after = event.lastEventId || after;
        listener(/** @type {never} */ (JSON.parse(event.data)));
      });
    }
    source.onerror = () => {
      source?.close();
      onDrop?.();
      setTimeout(connect, RETRY_MILLIS);
    };
  };
  signal.addEventListener("abort", connect);
  document.addEventListener("visibilitychange", connect, { signal });
  connect();
}
