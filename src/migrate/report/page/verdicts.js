// How many requests got each verdict.

/** @type {Record<string, string>} */
const MEANINGS = {
  "new-fails": "Only the new endpoint failed",
  differs: "Differs by more than the old endpoint differs from itself",
  "both-fail": "Both endpoints failed",
  "old-fails": "Only the old endpoint failed",
  "not-moved": "Still served by the Chat endpoint",
  noise: "Unequal, but only as the old endpoint differs from itself",
  same: "The same answer",
  skipped: "Not sent, because it could have side effects",
};

/** @param {Tally} tally */
function showVerdicts(tally) {
  for (const [verdict, count] of Object.entries(tally.verdicts).filter((entry) => entry[1])) {
    const share = (100 * count) / tally.requests;
    const causes = tally.causes
      .filter((entry) => entry.verdict === verdict)
      .sort((a, b) => b.count - a.count)
      .map(({ cause, count }) =>
        viewLink("chip", { verdict, cause }, `${cause} ×${figure(count)}`),
      );
    byId("bar").appendChild(element("span", verdict)).style.flexGrow = String(count);
    byId("verdicts").append(
      element(
        "tr",
        "",
        element("td", "", viewLink(`badge ${verdict}`, { verdict }, verdict)),
        element("td", "number", element("strong", "", figure(count))),
        element("td", "number quiet", share < 0.1 ? "<0.1%" : `${figure(share)}%`),
        element("td", "", MEANINGS[verdict]),
        element("td", "", causes),
      ),
    );
  }
  byId("counts").hidden = !tally.requests;
}
