// How many requests got each verdict.

/** @param {Tally} tally @param {Record<string, string>} meanings */
function showVerdicts(tally, meanings) {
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
        element("td", "", meanings[verdict]),
        element("td", "", causes),
      ),
    );
  }
  byId("counts").hidden = !tally.requests;
}
