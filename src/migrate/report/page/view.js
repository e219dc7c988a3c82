// The view: the list's filters and open rows. It is kept in the URL, to be reloaded and shared.

/**
 * `requests` and `open` are lists of the results' `index`, joined by dots, which a URL need not
 * escape. In `open`, an index may be followed by the two chosen samples, as in "7-0-3".
 * @typedef {{search?: string, verdict?: string, cause?: string, sort?: string, finding?: string,
 *   requests?: string, open?: string}} View
 */

/** @param {string} fragment With its "#". @returns {View} */
function viewAt(fragment) {
  return Object.fromEntries(new URLSearchParams(fragment.slice(1)));
}

/** @param {View} view */
function fragmentOf(view) {
  return `#${new URLSearchParams(Object.entries(view).filter((entry) => entry[1]))}`;
}

/** Each index in a list, with the samples that follow it. @param {string | undefined} list */
function rowsIn(list) {
  const rows = (list ? list.split(".") : []).map((row) => row.split("-").map(Number));
  return new Map(rows.map(([index, ...samples]) => [index, samples]));
}

/** Only these requests; a single one is opened. @param {number[]} indexes @returns {View} */
function viewOfRequests(indexes) {
  const requests = indexes.join(".");
  return { requests, open: indexes.length === 1 ? requests : "" };
}

/** @param {string} className @param {View} view @param {...Child} label */
function viewLink(className, view, ...label) {
  const link = element("a", className, label);
  link.href = fragmentOf(view);
  return link;
}
