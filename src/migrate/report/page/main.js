// Puts the page together.

/** @param {Tally} tally @param {Result[]} results @param {number} damaged */
function showFacts(tally, results, damaged) {
  const latest = results.reduce((time, result) => Math.max(time, result.time ?? 0), 0);
  const upstreams = new Set(
    results.flatMap(({ upstreams: urls }) => (urls ? [urls.old, urls.new] : [])),
  );
  const abridged = results.filter((result) => result.abridged).length;
  byId("facts").textContent = dotted([
    [...upstreams].slice(0, 4).join(", "),
    latest &&
      new Date(latest * 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" }),
    counted(tally.calls, "call"),
    counted(tally.tokens, "token"),
  ]);
  byId("notices").textContent = dotted([
    damaged && `${counted(damaged, "damaged or unfinished line")} of results.jsonl left out`,
    abridged && `${counted(abridged, "request")} abridged to keep this page small`,
  ]);
}

/** @param {Result[]} results @param {string[]} verdicts Worst first. */
function worstFirst(results, verdicts) {
  // Within a verdict, a larger loss comes first, and a difference in structure before one in wording.
  const gain = (/** @type {Result} */ { grade }) => (grade?.new ?? 0) - (grade?.old ?? 0);
  const isWording = (/** @type {Result} */ { cause }) => Number(cause === "text");
  return results.sort(
    (a, b) =>
      verdicts.indexOf(a.verdict) - verdicts.indexOf(b.verdict) ||
      gain(a) - gain(b) ||
      isWording(a) - isWording(b) ||
      a.index - b.index,
  );
}

document.addEventListener("DOMContentLoaded", () => {
  /** @type {{tally: Tally, meanings: Record<string, string>, damaged: number, version: string}} */
  const { tally, meanings, damaged, version } = JSON.parse(byId("summary").textContent);
  showAnswer(tally);
  const results = worstFirst(readResults(byId("rows").textContent), Object.keys(tally.verdicts));
  showFacts(tally, results, damaged);
  const list = new RequestList(results);
  showScores(tally);
  showChecks(tally, list);
  showUnmoved(list);
  showVerdicts(tally, meanings);
  showMeasures(tally.measures, list);
  byId("version").textContent = version;
  document.addEventListener("keydown", (event) => handleKey(event, list));
  list.show(viewAt(location.hash));
  if (location.hash) list.scrollToView();
});
