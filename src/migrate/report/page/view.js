// What the list shows. It is kept in the address, so that it survives a reload and can be sent.

/**
 * `requests` and `open` are lists of the results' `index`, as indexList() writes them.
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

/** A dot is the separator because an address needs no escape for it. @param {number[]} indexes */
function indexList(indexes) {
  return indexes.join(".");
}

/** @param {string | undefined} list */
function indexesIn(list) {
  return new Set(list ? list.split(".").map(Number) : []);
}

/** Just these requests, and opened if there is one. @param {number[]} indexes @returns {View} */
function viewOfRequests(indexes) {
  const requests = indexList(indexes);
  return { requests, open: indexes.length === 1 ? requests : "" };
}

/** @param {string} className @param {View} view @param {...Child} label */
function viewLink(className, view, ...label) {
  const link = element("a", className, label);
  link.href = fragmentOf(view);
  return link;
}
