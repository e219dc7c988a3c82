// Each group's scores, and their difference with its interval.

/**
 * @typedef {{source: string, requests: number, old: number, new: number, difference: number,
 *   low: number, high: number, margin: number}} Score
 * @typedef {{title: string, question: string, score?: Score}} Group
 */

/** @param {number} share */
function points(share) {
  return `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
}

/** The difference on an axis that holds the interval, the margin and zero. @param {Score} score */
function intervalPlot({ difference, low, high, margin }) {
  const [least, most] = [Math.min(low, -margin), Math.max(high, 0)];
  const padding = 0.15 * (most - least);
  const place = (/** @type {number} */ value) =>
    (100 * (value - least + padding)) / (most - least + 2 * padding);
  /** @param {string} className @param {number} from @param {number} to */
  const mark = (className, from, to, label = "") => {
    const made = element("div", className, label && element("span", "", label));
    made.style.left = `${place(from)}%`;
    made.style.width = `${place(to) - place(from)}%`;
    return made;
  };
  const plot = element("div", "axis", [
    mark("past-margin", least - padding, -margin, `−${figure(100 * margin)}`),
    mark("zero", 0, 0, "0"),
    mark("interval", low, high),
    mark("estimate", difference, difference),
  ]);
  plot.ariaHidden = "true";
  return plot;
}

/** @param {Tally} tally */
function showScores({ groups, checks }) {
  for (const { title, score } of groups) {
    const check = checks.find(({ name, group }) => name === "score" && group === title);
    if (!score || !check) continue; // with one model, scores are only a note
    const [before, after] = SIDES.map((side) => `${(100 * score[side]).toFixed(1)}%`);
    const range = `${points(score.low)} to ${points(score.high)}`;
    byId("scores-list").append(
      element("div", `score ${check.outcome}`, [
        element("div", "", [
          element("div", "", title),
          element("strong", "", `${before} → ${after}`),
          element(
            "div",
            "quiet",
            `${points(score.difference)} points (${range}), in ${counted(score.requests, "request")}`,
          ),
        ]),
        intervalPlot(score),
      ]),
    );
  }
  byId("scores").hidden = !byId("scores-list").childElementCount;
}
