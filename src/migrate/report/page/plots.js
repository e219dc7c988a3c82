// Old against new: a scatter plot and percentiles for each measure.

const PLOT = { left: 40, top: 8, size: 150 };
const DENSE_FROM = 1000;
const TICK_LABELS = new Intl.NumberFormat("en", { notation: "compact" });

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {Reply | undefined} reply @param {string} name @returns {unknown} */
function measured(reply, name) {
  if (!reply?.ok) return null;
  return name === "total_ms" || name === "first_token_ms"
    ? reply[name]
    : reply.usage?.[name.replace("_tokens", "")];
}

/**
 * One scale for both axes. It is logarithmic where a few large values would squash the rest.
 * @param {number[]} values
 * @returns {{ticks: number[], share: (value: number) => number, logarithmic: boolean}}
 */
function scaleFor(values) {
  const sorted = Float64Array.from(values).sort();
  const most = Math.max(sorted[sorted.length - 1], 1);
  const median = sorted[sorted.length >> 1];
  if (median >= 1 && most > 12 * median) {
    const low = Math.floor(Math.log10(Math.max(sorted[0], 1)));
    const decades = Math.ceil(Math.log10(most)) - low;
    return {
      ticks: Array.from({ length: decades + 1 }, (_, at) => 10 ** (low + at)),
      share: (value) => (Math.log10(Math.max(value, 1)) - low) / decades,
      logarithmic: true,
    };
  }
  const unit = 10 ** Math.floor(Math.log10(Math.max(most / 4, 1)));
  const step = unit * ([1, 2, 5].find((times) => 4 * times * unit >= most) ?? 10);
  const steps = Math.ceil(most / step);
  return {
    ticks: Array.from({ length: steps + 1 }, (_, at) => at * step),
    share: (value) => value / (steps * step),
    logarithmic: false,
  };
}

/** @param {{verdict: string, x: number, y: number}[]} points @param {string} label */
function scatterPlot(points, label) {
  const { left, top, size } = PLOT;
  const bottom = top + size;
  const { ticks, share, logarithmic } = scaleFor(points.flatMap(({ x, y }) => [x, y]));
  const across = (/** @type {number} */ value) => (left + size * share(value)).toFixed(1);
  const up = (/** @type {number} */ value) => (bottom - size * share(value)).toFixed(1);

  // One path for each verdict, with a round-capped stroke as a dot, is fast for thousands of dots.
  /** @type {Map<string, string>} */
  const paths = new Map();
  for (const { verdict, x, y } of points)
    paths.set(verdict, `${paths.get(verdict) ?? ""}M${across(x)} ${up(y)}h0`);

  return shape(
    "svg",
    {
      viewBox: `0 0 ${left + size + 12} ${bottom + 28}`,
      role: "img",
      "aria-label": `${label}, new against old`,
      class: points.length < DENSE_FROM ? "" : "dense",
    },
    ...ticks.flatMap((tick) => [
      shape("path", {
        class: "grid",
        d: `M${left} ${up(tick)}h${size}M${across(tick)} ${top}v${size}`,
      }),
      shape(
        "text",
        { x: left - 5, y: up(tick), dy: 3, "text-anchor": "end" },
        TICK_LABELS.format(tick),
      ),
      shape(
        "text",
        { x: across(tick), y: bottom + 13, "text-anchor": "middle" },
        TICK_LABELS.format(tick),
      ),
    ]),
    shape(
      "text",
      { x: left + size / 2, y: bottom + 25, "text-anchor": "middle" },
      logarithmic ? "old (log scales)" : "old",
    ),
    shape(
      "text",
      { transform: `translate(8 ${top + size / 2}) rotate(-90)`, "text-anchor": "middle" },
      "new",
    ),
    shape("path", { class: "diagonal", d: `M${left} ${bottom}l${size} ${-size}` }),
    ...[...paths].reverse().map(([verdict, d]) => shape("path", { class: `dots ${verdict}`, d })),
  );
}

/** @param {string} side @param {Percentiles} percentiles */
function percentileRow(side, { p50, p90, p99, n }) {
  const cells = [p50, p90, p99, n].map((value) =>
    element("td", "", figure(value && value >= 100 ? Math.round(value) : value)),
  );
  return element("tr", "", element("th", "", side), cells);
}

/** @param {Measure} measure @param {Result[]} results Worst first; those are drawn on top. */
function measureCard(measure, results) {
  const points = results.flatMap(({ verdict, old: olds, new: news }) => {
    const x = measured(olds?.[0], measure.name);
    const y = measured(news?.[0], measure.name);
    return typeof x === "number" && typeof y === "number" && Number.isFinite(x + y)
      ? [{ verdict, x, y }]
      : [];
  });
  return element(
    "figure",
    "card",
    element("figcaption", "", measure.label),
    points.some(({ x, y }) => x || y)
      ? scatterPlot(points, measure.label)
      : element(
          "p",
          "quiet unplotted",
          points.length ? "None on either side" : "Only one side reported this",
        ),
    element(
      "table",
      "",
      headerRow(["", "p50", "p90", "p99", "n"]),
      percentileRow("old", measure.old),
      percentileRow("new", measure.new),
    ),
  );
}
