// The scripts of this folder are joined into one, so they share their top-level names.
"use strict";

/**
 * The shapes of docs/results-format.md and report/summary.h, as far as the page reads them.
 * @typedef {{name: string | null, arguments: string | null}} Call
 * @typedef {{finish_reason: string | null, content: string | null, refusal: string | null,
 *   reasoning: string | null, tool_calls?: Call[]}} Choice
 * @typedef {{ok: boolean, status: number, error: {message: string, code: string | null} | null,
 *   first_token_ms: number | null, total_ms: number | null, choices?: Choice[],
 *   usage: Record<string, number | null> | null}} Reply
 * @typedef {{cause: string, path: string, old: string | null, new: string | null,
 *   confirmed: boolean}} Difference
 * @typedef {{role?: unknown, content?: unknown, tool_calls?: unknown}} Message
 * @typedef {{line: number, index: number, id: string | null, time?: number, verdict: string,
 *   cause: string | null, differences?: Difference[], unsettled: boolean, changes: string,
 *   upstreams?: {old: string, new: string}, request?: {model?: unknown, messages?: unknown},
 *   translated: unknown, old?: Reply[], new?: Reply[], abridged: boolean}} Result
 * @typedef {{n: number, p50: number | null, p90: number | null, p99: number | null}} Percentiles
 * @typedef {{name: string, label: string, old: Percentiles, new: Percentiles}} Measure
 * @typedef {{answer: string, safe: boolean | null, requests: number, unsettled: number,
 *   calls: number, tokens: number, verdicts: Record<string, number>, drift: {answer: string},
 *   causes: {verdict: string, cause: string, count: number}[], measures: Measure[]}} Tally
 * @typedef {Node | string | null | undefined | false} Child
 */

/**
 * The one way that anything reaches the page: strings become text nodes, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A disclosure whose contents are built when it is first opened.
 * @param {string} className
 * @param {Child[]} summary
 * @param {() => Node} build
 */
function disclosure(className, summary, build) {
  const details = element("details", className, element("summary", "", summary));
  details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

/** @param {string[]} names */
function headerRow(names) {
  return element(
    "tr",
    "",
    names.map((name) => element("th", "", name)),
  );
}

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

/** @param {number | null | undefined} number */
function figure(number) {
  return typeof number === "number" ? NUMBERS.format(number) : "–";
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {unknown[]} parts Those that are missing or empty are left out. */
function dotted(parts) {
  return parts.filter((part) => part && typeof part === "string").join(" · ");
}
