// What a run has shown: its criteria, what the tests do not notice, and the number that it is to better.

import { el, svg } from "./dom.js";
import { counted } from "./widgets.js";

/** @type {Record<Criterion["state"], [string, string]>} */
const MARKS = { shown: ["done", "✓"], reviewed: ["opinion", "?"], unmet: ["", ""] };
const [WIDTH, HEIGHT, MARGIN] = [300, 110, 8];

/** @param {Criterion} criterion */
function item({ text, state, evidence }) {
  const [className, mark] = MARKS[state];
  const note = [state === "reviewed" ? "a model's opinion" : state, evidence].filter(Boolean).join(": ");
  return el(
    "li",
    className,
    el("span", { className: "mark", role: "img", ariaLabel: state }, mark),
    el("div", "", el("p", "", text), el("p", "reason", note)),
  );
}

/** Each try is a dot, and the line follows those that were kept. @param {Point[]} points */
function plot(points) {
  const values = points.map((point) => point.value);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const x = (/** @type {number} */ place) => MARGIN + ((WIDTH - 2 * MARGIN) * place) / Math.max(points.length - 1, 1);
  const y = (/** @type {number} */ value) => MARGIN + ((HEIGHT - 2 * MARGIN) * (high - value)) / (high - low || 1);
  const steps = points.map(({ value, kept }, place) => `H${x(place)}${kept ? `V${y(value)}` : ""}`);
  const dots = points.map(({ value, kept }, place) =>
    svg("circle", { cx: x(place), cy: y(value), r: 3, class: kept ? "kept" : "" }, svg("title", {}, String(value))),
  );
  const kept = points.filter((point) => point.kept);
  const account = `From ${values[0]} to ${kept.at(-1)?.value}; kept ${kept.length - 1} of ${counted(points.length - 1, "change")}`;
  const line = svg("path", { d: `M${x(0)} ${y(values[0] ?? low)}${steps.join("")}` });
  const frame = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "plot", role: "img", "aria-label": account };
  return [svg("svg", frame, line, ...dots), el("p", "reason", account)];
}

/** @param {Finding} finding */
function findingRemark({ message, severity, file, line }) {
  return [message, [severity, [file, line].filter(Boolean).join(":")].filter(Boolean).join(", ")];
}

/** @param {string} heading @param {string[][]} items each a text and a note on it */
function remarks(heading, items) {
  const drawn = items.map(([text, note]) => el("div", "remark", el("p", "", text), el("p", "reason", note)));
  return items.length ? [el("h3", "caption warn", heading), ...drawn] : [];
}

/** @param {Pick<Run, "criteria" | "gaps" | "measurements" | "assumptions" | "reviews">} run */
export function evidenceView({ criteria, gaps, measurements, assumptions, reviews }) {
  const met = criteria.filter((criterion) => criterion.state !== "unmet").length;
  const unnoticed = gaps.unnoticed.map(({ name, path, line }) => `${name} (${path}:${line})`).join(", ");
  return [
    criteria.length > 1 && el("p", "muted", `${met} of ${criteria.length} met`),
    el("ul", "checklist", ...criteria.map(item)),
    ...(measurements.length > 0 ? plot(measurements) : []),
    unnoticed !== "" && el("p", "reason", `The check stays green when these are broken: ${unnoticed}`),
    gaps.untried > 0 && el("p", "reason", `There was no time to try breaking ${counted(gaps.untried, "function")}.`),
    ...remarks(
      "Assumed, with nobody there",
      assumptions.map(({ question, assumed }) => [assumed ?? "Not stated", question]),
    ),
    ...remarks("The review found", (reviews.rounds.at(-1)?.findings ?? []).map(findingRemark)),
  ];
}
