// Two texts with their differences marked, and with long unchanged stretches folded away.

/** How many characters stay in view on each side of a change; also the shortest fold. */
const CONTEXT = 100;
const SHORTEST_FOLD = 300;

/** A line break takes about as much room as this many characters. */
const LINE_BREAK_LENGTH = 30;

/** @param {"del" | "ins"} tag @param {string} text @returns {Child[]} */
function mark(tag, text) {
  const spaceFollows = /\S $/.test(text);
  // A line break has no width to colour, so the style sheet draws a sign before each one.
  const pieces = (spaceFollows ? text.slice(0, -1) : text)
    .split(/(\r?\n)/)
    .map((piece, at) => (at % 2 ? element("span", "line-break", piece) : piece));
  return [element(tag, "", pieces), spaceFollows && " "];
}

/** @param {Word[]} words @param {number} side @returns {Child[]} */
function markWords(words, side) {
  /** @type {Word[]} */
  const runs = [];
  for (const { text, changed } of words) {
    const last = runs.at(-1);
    if (last?.changed === changed) last.text += text;
    else runs.push({ text, changed });
  }
  return runs.flatMap(({ text, changed }) => (changed ? mark(side ? "ins" : "del", text) : text));
}

/**
 * @param {string | null | undefined} left
 * @param {string | null | undefined} right
 * @returns {Child[][]} both texts whole, with their differences marked
 */
function markTexts(left, right) {
  if (left && right) return diffWords(left, right).map(markWords);
  return [left, right].map((text) => [
    text || element("span", "absent", text === "" ? "empty" : "none"),
  ]);
}

/** @param {Word} word */
function roomFor({ text }) {
  return text.endsWith("\n") ? LINE_BREAK_LENGTH : text.length;
}

/**
 * Where to cut unchanged words, going from a change at `from` in the direction of `step`: past the
 * context, and at the end of a line or a sentence if one is near.
 * @param {Word[]} words
 * @param {number} from
 * @param {1 | -1} step
 */
function endOfContext(words, from, step) {
  let nearest = from;
  for (let at = from, room = 0; room < 3 * CONTEXT && words[at + step]; at += step) {
    if (room <= CONTEXT) nearest = at;
    else if (/(\n|[.!?] |[。！？])$/.test(words[at - 1].text)) return at;
    room += roomFor(words[at]);
  }
  return nearest;
}

/**
 * The stretches to fold. `starts` has the place of the stretch's first word on each side.
 * @param {Word[][]} sides
 * @returns {{starts: number[], length: number}[]}
 */
function findFolds([left, right]) {
  const folds = [];
  for (let a = 0, b = 0; a < left.length && b < right.length;) {
    while (left[a]?.changed) a++;
    while (right[b]?.changed) b++;
    const [start, shift] = [a, b - a];
    for (; left[a]?.changed === false && right[b]?.changed === false; b++) a++;
    const opensBoth = start === 0 && shift === 0;
    const endsBoth = a === left.length && b === right.length;
    const first = opensBoth ? 0 : endOfContext(left, start, 1);
    const end = endsBoth ? a : endOfContext(left, Math.min(a, left.length - 1), -1);
    const room = left.slice(first, end).reduce((sum, word) => sum + roomFor(word), 0);
    if (room >= SHORTEST_FOLD && !(opensBoth && endsBoth))
      folds.push({ starts: [first, first + shift], length: end - first });
  }
  return folds;
}

/**
 * Both texts side by side. They scroll with the page, and line up again after each fold.
 * @param {(string | null | undefined)[]} texts
 * @param {string} className
 * @param {string[]} names
 */
function textComparison([left, right], className, names) {
  const block = (/** @type {Child[][]} */ sides) => sideBySide(sides, className, names);
  if (!left || !right) return element("div", "comparison", block(markTexts(left, right)));
  const sides = diffWords(left, right);
  /** @param {number[]} starts @param {number[]} ends */
  const between = (starts, ends) =>
    block(sides.map((words, side) => markWords(words.slice(starts[side], ends[side]), side)));
  const box = element("div", "comparison");
  let shown = [0, 0];
  for (const { starts, length } of findFolds(sides)) {
    const ends = starts.map((start) => start + length);
    const folded = sides[0].slice(starts[0], ends[0]);
    const characters = folded.reduce((sum, word) => sum + word.text.length, 0);
    if (starts[0] + starts[1]) box.append(between(shown, starts));
    box.append(
      disclosure("fold", [counted(characters, "unchanged character")], () => between(starts, ends)),
    );
    shown = ends;
  }
  const totals = sides.map((words) => words.length);
  if (shown[0] < totals[0] || shown[1] < totals[1]) box.append(between(shown, totals));
  return box;
}

/**
 * A table of values that differ. An entry has a cell for each side, or one for both.
 * @param {string[]} headings
 * @param {{label: Child[], cells: Child[][], className: string}[]} entries
 */
function differenceTable(headings, entries) {
  const rows = entries.map(({ label, cells, className }) => {
    const values = cells.map((cell) => element("td", className, cell));
    if (values.length === 1) values[0].colSpan = 2;
    else values.forEach((value, side) => named(value, headings[side + 1]));
    return element("tr", "", element("td", "", label), values);
  });
  return element("table", "paths", headerRow(headings), rows);
}
