// Puts the page together.

/** @type {Record<string, string>} */
const MEANINGS = {
  "new-fails": "Only the new endpoint failed",
  differs: "Differs by more than the old endpoint differs from itself",
  "both-fail": "Both endpoints failed",
  "old-fails": "Only the old endpoint failed",
  noise: "Unequal, but only as the old endpoint differs from itself",
  same: "The same answer",
  skipped: "Not sent, because it could have side effects",
};

/** @param {Tally} tally */
function showAnswer({ answer, safe, verdicts }) {
  const cut = answer.indexOf(": ") + 1 || answer.length;
  const flagged = verdicts["new-fails"] + verdicts.differs > 0;
  const tone = safe === null ? "skipped" : safe ? "same" : flagged ? "new-fails" : "differs";
  byId("answer").append(element("strong", tone, answer.slice(0, cut)), answer.slice(cut));
}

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
    tally.unsettled &&
      `${counted(tally.unsettled, "request")} counted as noise but unsettled: more --samples may tell`,
    abridged && `${counted(abridged, "request")} abridged to keep this page small`,
  ]);
}

/** @param {Tally} tally @param {RequestList} list */
function showVerdicts(tally, list) {
  /** @param {string} className @param {string} label @param {string} verdict @param {string} cause */
  const filterButton = (className, label, verdict, cause) => {
    const button = element("button", className, label);
    button.addEventListener("click", () => list.showOnly(verdict, cause));
    return button;
  };
  for (const [verdict, count] of Object.entries(tally.verdicts).filter((entry) => entry[1])) {
    const share = (100 * count) / tally.requests;
    const causes = tally.causes
      .filter((entry) => entry.verdict === verdict)
      .sort((a, b) => b.count - a.count);
    byId("bar").appendChild(element("span", verdict)).style.flexGrow = String(count);
    byId("verdicts").append(
      element(
        "tr",
        "",
        element("td", "", filterButton(`badge ${verdict}`, verdict, verdict, "")),
        element("td", "number", element("strong", "", figure(count))),
        element("td", "number quiet", share < 0.1 ? "<0.1%" : `${figure(share)}%`),
        element("td", "", MEANINGS[verdict]),
        element(
          "td",
          "",
          causes.map((entry) =>
            filterButton("chip", `${entry.cause} ${figure(entry.count)}`, verdict, entry.cause),
          ),
        ),
      ),
    );
  }
  byId("drift").textContent = tally.drift.answer;
}

/** @param {Tally} tally @param {Result[]} results */
function showMeasures(tally, results) {
  const reported = tally.measures.filter((measure) => measure.old.n + measure.new.n > 0);
  const isTime = (/** @type {Measure} */ measure) => Number(measure.name.endsWith("_ms"));
  reported.sort((a, b) => isTime(b) - isTime(a));
  byId("plots").append(...reported.map((measure) => measureCard(measure, results)));
  byId("measures").hidden = !reported.length;
}

/** @param {string[]} verdicts Worst first. @returns {Row[]} */
function readRows(verdicts) {
  const sources = (byId("rows").textContent ?? "").split("\n").filter(Boolean);
  /** @type {Row[]} */
  const rows = sources.map((source) => ({ source, result: JSON.parse(source) }));
  // Within a verdict, a difference in structure is worse than one in wording.
  const rank = (/** @type {Result} */ result) =>
    2 * verdicts.indexOf(result.verdict) + Number(result.cause === "text");
  return rows.sort(
    ({ result: a }, { result: b }) => rank(a) - rank(b) || a.line - b.line || a.index - b.index,
  );
}

document.addEventListener("DOMContentLoaded", () => {
  /** @type {{tally: Tally, damaged: number, version: string}} */
  const { tally, damaged, version } = JSON.parse(byId("summary").textContent ?? "");
  showAnswer(tally);
  const rows = readRows(Object.keys(tally.verdicts));
  const results = rows.map((row) => row.result);
  showFacts(tally, results, damaged);
  showVerdicts(tally, new RequestList(rows, tally));
  showMeasures(tally, results);
  byId("version").textContent = version;
});
