// The decision on the run, and its findings. The page only displays them; it decides nothing.

/**
 * The summary of docs/results-format.md, limited to the members that the page reads.
 * @typedef {{n: number, p50: number | null, p90: number | null, p99: number | null}} Percentiles
 * @typedef {{name: string, label: string, old: Percentiles, new: Percentiles}} Measure
 * @typedef {{name: string, label: string, group: string | null, outcome: string, text: string,
 *   advice: string, examples: {index: number}[]}} Check
 * @typedef {{decision: string, answer: string, statements: string[], checks: Check[],
 *   notes: Check[], groups: Group[], requests: number,
 *   calls: number, tokens: number, verdicts: Record<string, number>,
 *   causes: {verdict: string, cause: string, count: number}[], measures: Measure[]}} Tally
 */

const MOST_EXAMPLE_LINKS = 3;

/** @type {Record<string, string>} */
const OUTCOMES = { fail: "Not safe", doubt: "Look closer", note: "Note", pass: "Passed" };

/** The part of `answer` before the colon is the decision's title. @param {Tally} tally */
function showAnswer({ answer, decision, statements }) {
  byId("answer").textContent = answer.split(":")[0];
  byId("answer").className = decision;
  byId("statements").append(...statements.map((text) => element("p", "", withOptionsWhole(text))));
}

/** Keeps a line from breaking inside an option such as --samples. @param {string} text */
function withOptionsWhole(text) {
  const pieces = text.split(/(?<!\S)(--[a-z-]{1,30})/);
  return pieces.map((piece, at) => (at % 2 ? element("span", "option", piece) : piece));
}

/**
 * One line of a card of findings.
 * @param {Node} badge
 * @param {Child[]} label
 * @param {string[]} paragraphs
 * @param {Child[]} links
 */
function findingElement(badge, label, paragraphs, links) {
  const texts = paragraphs.filter(Boolean).map((text) => element("p", "", withOptionsWhole(text)));
  return element("div", "finding", [
    badge,
    element("strong", "", label),
    element("div", "", texts, element("div", "links", links)),
  ]);
}

/** @param {Check} check @param {boolean} namesGroup @param {RequestList} list */
function checkElement({ name, label, group, outcome, text, advice, examples }, namesGroup, list) {
  const finding = namesGroup && group ? `${name} ${group}` : name;
  const indexes = examples.map(({ index }) => index);
  const first = indexes
    .slice(0, MOST_EXAMPLE_LINKS)
    .flatMap((index) => list.results.find((result) => result.index === index) ?? []);
  list.findings.set(finding, {
    label: `Examples of the finding “${label}”, the clearest first`,
    indexes,
  });
  return findingElement(
    element("span", `badge ${outcome}`, OUTCOMES[outcome]),
    [label, namesGroup && element("div", "quiet", group)],
    [text, advice && `Next: ${advice}`],
    [
      ...first.map(({ index, place }) => viewLink("chip", viewOfRequests([index]), place)),
      indexes.length > 1 &&
        viewLink("chip", { finding }, `List ${counted(indexes.length, "example")}`),
    ],
  );
}

/** @param {Tally} tally @param {RequestList} list */
function showChecks({ checks, notes, groups }, list) {
  for (const check of [...checks, ...notes])
    byId(
      check.outcome === "pass" && check.name !== "score" ? "passed-list" : "findings-list",
    ).append(checkElement(check, groups.length > 1, list));
  const passed = byId("passed-list").childElementCount;
  byId("passed-count").textContent = `${counted(passed, "check")} of the whole run passed`;
  byId("passed").hidden = !passed;
}
