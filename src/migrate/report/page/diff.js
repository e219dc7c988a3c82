// Word-level differences between two texts.

/** The most edits sought, as the cost is quadratic. Past it, the whole middle is marked. */
const MOST_EDITS = 2500;

const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });

/**
 * The browser's dictionary finds the words of Chinese, Japanese and Thai, which have no spaces.
 * The dictionary is slow on long strings, so they are cut up. A word includes the space after it, or
 * the diff would match spaces in preference to words.
 * @param {string} text
 */
function splitWords(text) {
  /** @type {string[]} */
  const words = [];
  for (const run of text.match(/\r?\n|[^\S\r\n]+|\r|\S{1,500}/gu) ?? []) {
    if (run === " " && words.length) words[words.length - 1] += run;
    else if (/^(\s+|\w+)$/.test(run)) words.push(run);
    else words.push(...Array.from(WORDS.segment(run), (word) => word.segment));
  }
  return words;
}

/**
 * Myers' algorithm. Row d of the result holds, for each diagonal -d, -d + 2, … d, how far into `a`
 * one gets with d edits.
 * @param {string[]} a
 * @param {string[]} b
 * @returns {Int32Array[] | null} null if the texts differ by more than MOST_EDITS
 */
function searchEdits(a, b) {
  /** @type {Int32Array[]} */
  const rows = [];
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    const above = rows[edits - 1];
    const row = (rows[edits] = new Int32Array(edits + 1));
    for (let slot = 0; slot <= edits; slot++) {
      let x = !edits ? 0 : isInsertion(above, slot) ? above[slot] : above[slot - 1] + 1;
      let y = x - (2 * slot - edits);
      for (; x < a.length && y < b.length && a[x] === b[y]; y++) x++;
      row[slot] = x;
      if (x === a.length && y === b.length) return rows;
    }
  }
  return null;
}

/** @param {Int32Array} above @param {number} slot */
function isInsertion(above, slot) {
  return slot === 0 || (slot < above.length && above[slot - 1] < above[slot]);
}

/**
 * @param {string[]} a
 * @param {string[]} b
 * @returns {boolean[][]} for each side, which of its words the other lacks
 */
function changedWords(a, b) {
  const rows = searchEdits(a, b);
  if (!rows) return changedMiddles(a, b);
  const changed = [a.map(() => false), b.map(() => false)];
  let slot = (a.length - b.length + rows.length - 1) / 2;
  for (let edits = rows.length - 2; edits >= 0; edits--) {
    const above = rows[edits];
    if (isInsertion(above, slot)) changed[1][above[slot] - (2 * slot - edits)] = true;
    else changed[0][above[--slot]] = true;
  }
  return changed;
}

/** @param {string[]} a @param {string[]} b */
function changedMiddles(a, b) {
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  return [a, b].map((words) => words.map((_, at) => at >= head && at < words.length - tail));
}

/** @typedef {{text: string, changed: boolean}} Word */

/**
 * The unchanged words of the two sides are the same, and in the same order.
 * @param {string} left
 * @param {string} right
 * @returns {Word[][]}
 */
function diffWords(left, right) {
  const words = [splitWords(left), splitWords(right)];
  // The space after a word counts only where nothing else differs.
  const [a, b] = words.map((side) => side.map((word) => word.replace(/ $/, "")));
  let changed = changedWords(a, b);
  if (!changed.flat().includes(true)) changed = changedWords(words[0], words[1]);
  return words.map((side, at) => side.map((text, nth) => ({ text, changed: changed[at][nth] })));
}
