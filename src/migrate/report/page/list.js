// The list of requests. Only a page of rows is in the document at a time, so any run stays quick.

/** @typedef {{result: Result, source: string, searchable?: string}} Row */

const PAGE_ROWS = 100;
const LONGEST_QUESTION = 200;

/** Every string in a value, without the JSON around it. @param {unknown} value @returns {string} */
function stringsIn(value) {
  if (typeof value === "string") return value;
  return isContainer(value) ? Object.values(value).map(stringsIn).join("\n") : "";
}

/** @param {Row} row */
function searchableText(row) {
  const { id, cause, changes, differences, request, old: olds, new: news } = row.result;
  const replies = [olds, news].flat().map((reply) => [reply?.error, reply?.choices]);
  return (row.searchable ??= stringsIn([
    id,
    cause,
    changes,
    differences,
    request,
    replies,
  ]).toLowerCase());
}

/** @param {Row} row */
function rowElement({ result, source }) {
  const messages = messagesOf(result);
  const question = messages.filter(({ role }) => role === "user").pop() ?? messages.pop() ?? {};
  const summary = [
    element("span", `badge ${result.verdict}`, result.verdict),
    element("span", "quiet", `line ${result.line}`),
    element("span", "question", textOf(question).slice(0, LONGEST_QUESTION)),
    element("span", "quiet reason", dotted([result.cause, result.differences?.[0]?.path])),
  ];
  return disclosure("row", summary, () => detailOf(result, source));
}

class RequestList {
  search = /** @type {HTMLInputElement} */ (byId("search"));
  verdict = /** @type {HTMLSelectElement} */ (byId("verdict"));
  cause = /** @type {HTMLSelectElement} */ (byId("cause"));
  list = byId("list");
  /** @type {Row[]} */
  matching = [];

  /** @param {Row[]} rows @param {Tally} tally */
  constructor(rows, tally) {
    this.rows = rows;
    for (const [verdict, count] of Object.entries(tally.verdicts))
      if (count) this.verdict.add(new Option(verdict));
    for (const cause of new Set(tally.causes.map((entry) => entry.cause)))
      this.cause.add(new Option(cause));
    for (const control of [this.search, this.verdict, this.cause])
      control.addEventListener("input", () => this.filter());
    byId("more").addEventListener("click", () => this.focusRow(this.list.childElementCount));
    document.addEventListener("keydown", (event) => this.onKey(event));
    this.filter();
  }

  /** @param {string} verdict @param {string} cause */
  showOnly(verdict, cause) {
    this.search.value = "";
    this.verdict.value = verdict;
    this.cause.value = cause;
    this.filter();
    byId("requests").scrollIntoView();
    this.focusRow(0);
  }

  filter() {
    const words = this.search.value.toLowerCase().match(/line \d+|\S+/g) ?? [];
    const [verdict, cause] = [this.verdict.value, this.cause.value];
    this.matching = this.rows.filter(
      (row) =>
        (!verdict || row.result.verdict === verdict) &&
        (!cause || row.result.cause === cause) &&
        words.every((word) =>
          /^line \d/.test(word)
            ? word === `line ${row.result.line}`
            : searchableText(row).includes(word),
        ),
    );
    byId("shown").textContent = `${figure(this.matching.length)} of ${figure(this.rows.length)}`;
    this.list.replaceChildren();
    this.addPage();
  }

  addPage() {
    const shown = this.list.childElementCount;
    this.list.append(...this.matching.slice(shown, shown + PAGE_ROWS).map(rowElement));
    byId("more").hidden = this.list.childElementCount === this.matching.length;
  }

  /** @param {number} index */
  focusRow(index) {
    if (index >= this.list.childElementCount) this.addPage();
    this.list.children[index]?.querySelector("summary")?.focus();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const focused = document.activeElement;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const at = [...this.list.children].findIndex((row) => row.contains(focused));
    if (focused === this.search && event.key === "Enter") this.focusRow(0);
    else if (focused?.matches("input, select")) return;
    else if (event.key === "/") this.search.focus();
    else if (event.key === "j") this.focusRow(at + 1);
    else if (event.key === "k") this.focusRow(at - 1);
    else return;
    event.preventDefault();
  }
}
