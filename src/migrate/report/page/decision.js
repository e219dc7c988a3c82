// The decision on the run, and its findings. The page shows these as they come and judges nothing.

/**
 * The summary of docs/results-format.md, as far as the page reads it.
 * @typedef {{n: number, p50: number | null, p90: number | null, p99: number | null}} Percentiles
 * @typedef {{name: string, label: string, old: Percentiles, new: Percentiles}} Measure
 * @typedef {{name: string, label: string, outcome: string, text: string,
 *   examples: {index: number}[]}} Check
 * @typedef {{decision: string, answer: string, checks: Check[], requests: number,
 *   calls: number, tokens: number, verdicts: Record<string, number>,
 *   causes: {verdict: string, cause: string, count: number}[], measures: Measure[]}} Tally
 */

const MOST_EXAMPLE_LINKS = 3;

/** @type {Record<string, string>} */
const OUTCOMES = { fail: "Not safe", doubt: "Look closer", pass: "Passed" };

/** The words before the colon are the decision; the rest says why. @param {Tally} tally */
function showAnswer({ answer, decision }) {
  const cut = answer.indexOf(": ") + 1 || answer.length;
  byId("answer").append(element("strong", decision, answer.slice(0, cut)), answer.slice(cut));
}

/** Keeps a line from breaking inside an option such as --samples. @param {string} text */
function withOptionsWhole(text) {
  const pieces = text.split(/(?<!\S)(--[a-z-]{1,30})/);
  return pieces.map((piece, at) => (at % 2 ? element("span", "option", piece) : piece));
}

/**
 * One line of a card of findings.
 * @param {Node} badge
 * @param {string} label
 * @param {string} text
 * @param {Child[]} links
 */
function findingElement(badge, label, text, links) {
  return element(
    "div",
    "finding",
    badge,
    element("strong", "", label),
    element("div", "", element("p", "", withOptionsWhole(text)), element("div", "links", links)),
  );
}

/** @param {Check} check @param {RequestList} list */
function checkElement({ name, label, outcome, text, examples }, list) {
  const indexes = examples.map(({ index }) => index);
  const first = indexes
    .slice(0, MOST_EXAMPLE_LINKS)
    .flatMap((index) => list.results.find((result) => result.index === index) ?? []);
  list.findings.set(name, {
    label: `Examples of the finding “${label}”`,
    indexes: new Set(indexes),
  });
  return findingElement(element("span", `badge ${outcome}`, OUTCOMES[outcome]), label, text, [
    ...first.map(({ index, place }) => viewLink("chip", viewOfRequests([index]), place)),
    indexes.length > 1 &&
      viewLink("chip", { finding: name }, `List ${counted(indexes.length, "example")}`),
  ]);
}

/** @param {Check[]} checks @param {RequestList} list */
function showChecks(checks, list) {
  for (const check of checks)
    byId(check.outcome === "pass" ? "passed-list" : "findings-list").append(
      checkElement(check, list),
    );
  const passed = byId("passed-list").childElementCount;
  byId("passed-count").textContent = `${counted(passed, "check")} of the whole run passed`;
  byId("passed").hidden = !passed;
  byId("findings").hidden = !checks.length;
}
