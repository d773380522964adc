// The shell: chooses the view for the address, and refreshes it when the daemon tells of a change.

import { adoptToken, follow, Refusal } from "./api.js";
import { chatView } from "./chat.js";
import { el, fill, find } from "./dom.js";
import { questionsView } from "./questions.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import { schedulesView } from "./schedules.js";
import { empty } from "./widgets.js";

const questions = questionsView(find("#questions"));
let leaving = new AbortController();
/** @type {View | undefined} */
let view;
let refreshing = false;
let stale = false;

function navigate() {
  leaving.abort();
  leaving = new AbortController();
  const [, section = "runs", id = ""] = location.hash.match(/^#\/(runs|schedules|chat)(?:\/([\w-]+))?$/) ?? [];
  if (section === "schedules") view = schedulesView();
  else if (section === "chat") view = chatView(id, leaving.signal);
  else view = id ? runView(id, leaving.signal) : runsView();
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${section}` ? "page" : null;
  }
  find("main").focus({ preventScroll: true });
  fill(find("#view"), view.node);
  scrollTo(0, 0);
  refresh();
}

/** One round at a time, so that an old answer never overwrites a newer one. */
async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale) {
    stale = false;
    const asked = view;
    try {
      await Promise.all([questions.refresh(), asked?.refresh()]);
      find("#offline").hidden = true;
      if (asked && asked === view && !asked.node.isConnected) fill(find("#view"), asked.node);
    } catch (error) {
      if (asked === view) showFailure(error);
    }
  }
  refreshing = false;
}

/** @param {unknown} error */
function showFailure(error) {
  const status = error instanceof Refusal ? error.status : undefined;
  find("#offline").hidden = status !== 0;
  if (status === 0) return;
  const advice =
    status === 401
      ? el("p", "", "Open the link that the daemon printed. ", el("code", "", "loopwright web"), " prints it again.")
      : el("p", "", error instanceof Error ? error.message : String(error));
  fill(find("#view"), empty(status === 401 ? "This page needs its token" : "This cannot be shown", advice));
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

adoptToken();
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
find("#theme").onclick = switchTheme;
find("#skip").onclick = () => find("main").focus();
addEventListener("hashchange", navigate);
navigate();
follow("/changes", { changed: refresh }, new AbortController().signal, refresh);
