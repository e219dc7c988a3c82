// Old against new: a scatter plot and percentiles for each measure.

const PLOT = { left: 40, top: 8, size: 150 };
const DENSE_FROM = 1000;
/** How near the pointer must come to a dot, in the plot's units. */
const REACH = 8;
const TICK_LABELS = new Intl.NumberFormat("en", { notation: "compact" });

/**
 * The requests at one spot of a plot, worst first.
 * @typedef {{x: number, y: number, failed: boolean, results: Result[]}} Dot
 */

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
    const stride = Math.ceil(decades / 4);
    return {
      ticks: Array.from({ length: decades / stride + 1 }, (_, at) => 10 ** (low + at * stride)),
      share: (value) => Math.log10(Math.max(value / 10 ** low, 1)) / decades,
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

/** @param {Result} result */
function firstReplyFailed(result) {
  return SIDES.some((side) => result[side]?.[0]?.ok === false);
}

/**
 * A failed reply may lack the measure. Its request is then plotted on the other side's axis.
 * @param {Result[]} results
 * @param {string} name
 */
function pointsOf(results, name) {
  return results.flatMap((result) => {
    const [x, y] = SIDES.map((side) => measured(result, side, name));
    const isPlotted = firstReplyFailed(result) ? (x ?? y) !== null : x !== null && y !== null;
    return isPlotted ? [{ result, x, y }] : [];
  });
}

/**
 * One path for each verdict is fast for thousands of dots. A dot is a stroke of no length with
 * round caps, and a failure is a cross.
 * @param {Dot[]} dots Worst first. The worst are drawn on top.
 */
function dotPaths(dots) {
  /** @type {Map<string, string>} */
  const paths = new Map();
  for (const { x, y, failed, results } of dots) {
    const kind = `${failed ? "crosses" : "dots"} ${results[0].verdict}`;
    const stroke = failed ? "m-2.5-2.5l5 5m0-5l-5 5" : "h0";
    paths.set(kind, `${paths.get(kind) ?? ""}M${x} ${y}${stroke}`);
  }
  return [...paths].reverse().map(([kind, d]) => shape("path", { class: kind, d }));
}

/** @param {ReturnType<scaleFor>} scale */
function axes({ ticks, share, logarithmic }) {
  const { left, top, size } = PLOT;
  const bottom = top + size;
  /** @param {string} text @param {Record<string, string | number>} where */
  const label = (text, where) => shape("text", { "text-anchor": "middle", ...where }, text);
  return [
    ...ticks.flatMap((tick) => {
      const [x, y] = [left + size * share(tick), bottom - size * share(tick)];
      const text = TICK_LABELS.format(tick);
      return [
        shape("path", { class: "grid", d: `M${left} ${y}h${size}M${x} ${top}v${size}` }),
        label(text, { x, y: bottom + 14 }),
        // The axes share the label at the origin.
        label(y < bottom ? text : "", { x: left - 5, y: y + 3, "text-anchor": "end" }),
      ];
    }),
    label(logarithmic ? "old (log scales)" : "old", { x: left + size / 2, y: bottom + 28 }),
    label("new", { transform: `translate(8 ${top + size / 2}) rotate(-90)` }),
    shape("path", { class: "diagonal", d: `M${left} ${bottom}l${size} ${-size}` }),
  ];
}

/** @param {Dot} dot @param {string} name @returns {Child[]} */
function describeDot({ results: [result, ...others] }, name) {
  const more = others.length > 0 && ` and ${figure(others.length)} more`;
  return [
    element("strong", "", result.place, more),
    element("span", "", dotted([result.verdict, oldToNew(result, name)])),
    element("span", "quiet", questionOf(result)),
  ];
}

/**
 * Pointing at a dot names its request, and a click opens it.
 * @param {SVGSVGElement} plot
 * @param {Dot[]} dots
 * @param {string} name
 * @param {RequestList} list
 */
function withPointer(plot, dots, name, list) {
  const ring = plot.appendChild(shape("circle", { class: "ring", r: 5 }));
  const tip = element("div", "tip");
  const frame = element("div", "plot", plot, tip);
  const dotAt = (/** @type {MouseEvent} */ { clientX, clientY }) => {
    const at = new DOMPoint(clientX, clientY).matrixTransform(plot.getScreenCTM()?.inverse());
    const distance = (/** @type {Dot} */ dot) => Math.hypot(dot.x - at.x, dot.y - at.y);
    const nearest = dots.reduce((best, dot) => (distance(dot) < distance(best) ? dot : best));
    return distance(nearest) <= REACH ? nearest : undefined;
  };
  plot.addEventListener("pointermove", (event) => {
    const dot = dotAt(event);
    frame.classList.toggle("pointing", !!dot);
    if (!dot) return;
    ring.setAttribute("transform", `translate(${dot.x} ${dot.y})`);
    tip.replaceChildren(element("div", "", describeDot(dot, name)));
  });
  plot.addEventListener("pointerleave", () => frame.classList.remove("pointing"));
  plot.addEventListener("click", (event) => {
    const dot = dotAt(event);
    if (dot) list.goTo(viewOfRequests(dot.results.map(({ index }) => index)));
  });
  return frame;
}

/** @param {ReturnType<pointsOf>} points @param {Measure} measure @param {RequestList} list */
function scatterPlot(points, measure, list) {
  const { left, top, size } = PLOT;
  const scale = scaleFor(points.flatMap(({ x, y }) => [x ?? [], y ?? []].flat()));
  /** @type {Map<string, Dot>} */
  const spots = new Map();
  for (const { result, ...values } of points) {
    const x = Math.round(left + size * scale.share(values.x ?? 0));
    const y = Math.round(top + size - size * scale.share(values.y ?? 0));
    const dot = spots.get(`${x} ${y}`) ?? { x, y, failed: firstReplyFailed(result), results: [] };
    dot.results.push(result);
    spots.set(`${x} ${y}`, dot);
  }
  const dots = [...spots.values()];
  const attributes = {
    viewBox: `0 0 ${left + size + 12} ${top + size + 31}`,
    role: "img",
    "aria-label": `${measure.label}, new against old`,
    class: dots.length < DENSE_FROM ? "" : "dense",
  };
  const plot = shape("svg", attributes, ...axes(scale), ...dotPaths(dots));
  return withPointer(/** @type {SVGSVGElement} */ (plot), dots, measure.name, list);
}

/** The sides are its columns, which leaves room for large figures. @param {Measure} measure */
function percentileTable(measure) {
  const rows = /** @type {const} */ (["p50", "p90", "p99", "n"]).map((name) => {
    const cells = SIDES.map((side) => element("td", "", roughFigure(measure[side][name])));
    return element("tr", "", element("th", "", name === "n" ? "requests" : name), cells);
  });
  return element("table", "", headerRow(["", ...SIDES]), rows);
}

/** @param {Measure} measure @param {RequestList} list */
function measureCard(measure, list) {
  const points = pointsOf(list.results, measure.name);
  const isOneSided = !measure.old.n !== !measure.new.n;
  if (!points.length && !isOneSided) return null;
  const whyNoPlot = points.length ? "None on either side" : "Only one side reported this";
  return element(
    "figure",
    "card",
    element("figcaption", "", measure.label),
    points.some(({ x, y }) => x || y)
      ? scatterPlot(points, measure, list)
      : element("p", "quiet unplotted", whyNoPlot),
    percentileTable(measure),
  );
}

/** @param {Measure[]} measures @param {RequestList} list */
function showMeasures(measures, list) {
  const isTime = (/** @type {Measure} */ measure) => Number(measure.name.endsWith("_ms"));
  const cards = measures
    .sort((a, b) => isTime(b) - isTime(a))
    .flatMap((measure) => measureCard(measure, list) ?? []);
  byId("plots").append(...cards);
  byId("measures").hidden = !cards.length;
}
