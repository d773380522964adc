// The shell: chooses the view for the address, and refreshes it when the daemon has a change.

import { agendaView } from "./agenda.js";
import { adoptToken, poll, Refusal, request } from "./api.js";
import { chatView } from "./chat.js";
import { el, fill, find, painter } from "./dom.js";
import { jobsView } from "./jobs.js";
import { recall, remember } from "./remembered.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import { empty, ignoreRepeatedClicks } from "./widgets.js";

let leaving = new AbortController();
/** @type {View | undefined} */
let view;
/** The daemon's version of things that the view shows. */
let shown = "";
let refreshing = Promise.resolve();

const paintFailure = painter(find("#failure"), (/** @type {{status?: number, message: string} | null} */ failure) => {
  if (!failure) return [];
  if (failure.status !== 401) return [empty("This cannot be shown", el("p", "", failure.message))];
  const command = el("code", "", "loopwright web");
  const advice = el("p", "", "Open the link that the daemon printed. ", command, " prints it again.");
  return [empty("This page needs its token", advice)];
});

async function navigate() {
  leaving.abort();
  leaving = new AbortController();
  const [{ signal }, { hash }] = [leaving, location];
  const [, section = "", id = ""] = hash.match(/^#\/(runs|schedules|chat)(?:\/([\w-]+))?$/) ?? [];
  if (section === "schedules") view = jobsView();
  else if (section === "chat") view = chatView(id, signal);
  else if (section === "runs") view = id ? runView(id, signal) : runsView();
  else view = agendaView();
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${section}` ? "page" : null;
  }
  find("main").focus({ preventScroll: true });
  fill(find("#view"), view.node);
  shown = "";
  await refresh().catch(() => {});
  if (signal.aborted) return;
  scrollTo(0, recall(`scroll ${hash}`, 0));
  addEventListener("scroll", () => location.hash === hash && remember(`scroll ${hash}`, scrollY), { signal });
}

/** One round at a time, so that an old answer never overwrites a newer one. */
function refresh() {
  refreshing = refreshing.catch(() => {}).then(refreshIfChanged);
  return refreshing;
}

async function refreshIfChanged() {
  let asked = view;
  try {
    /** @type {{version: string}} */
    const { version } = await request("GET", "/version");
    find("#offline").hidden = true;
    if (version === shown) return;
    // The user may have gone elsewhere while the version came.
    [shown, asked] = [version, view];
    /** @type {Agenda} */
    const agenda = await request("GET", "/agenda");
    showCount(agenda.waiting.reduce((count, { questions }) => count + questions.length, 0));
    await asked?.refresh(agenda);
    if (asked === view) showFailure(null);
  } catch (error) {
    const status = error instanceof Refusal ? error.status : undefined;
    find("#offline").hidden = status !== 0;
    if (status === 0 || status === 401) shown = "";
    if (status !== 0 && asked === view) showFailure({ status, message: error instanceof Error ? error.message : "" });
    if (status !== 404) throw error;
  }
}

/** @param {Parameters<typeof paintFailure>[0]} failure */
function showFailure(failure) {
  paintFailure(failure);
  find("#view").hidden = failure !== null;
}

/** @param {number} questions */
function showCount(questions) {
  document.title = questions ? `(${questions}) Loopwright` : "Loopwright";
  fill(find("#count"), questions).hidden = questions === 0;
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
history.scrollRestoration = "manual";
find("#theme").onclick = switchTheme;
find("#skip").onclick = () => find("main").focus();
ignoreRepeatedClicks();
await adoptToken();
addEventListener("hashchange", navigate);
navigate();
poll(refresh, new AbortController().signal);
