// The list of requests. Rows are added to the document a page at a time, so any run stays quick.

const PAGE_ROWS = 100;

/** The filter controls. Each control's id names the member of the view that it sets. */
const CONTROLS = /** @type {const} */ (["search", "verdict", "cause", "sort"]);

/**
 * For each option of #sort, the figure by which the requests are listed, largest first.
 * @type {Map<string | undefined, (result: Result) => number | null>}
 */
const SORT_KEYS = new Map([
  ["input", (result) => -result.index],
  ["time", (result) => measured(result, "new", "total_ms")],
  ["added-time", (result) => increase(result, "total_ms")],
  ["added-tokens", (result) => increase(result, "completion_tokens")],
]);

/** @param {Result} result @param {string} name */
function increase(result, name) {
  const [before, after] = SIDES.map((side) => measured(result, side, name));
  return before === null || after === null ? null : after - before;
}

/** @param {(typeof CONTROLS)[number]} id */
function control(id) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));
}

/** @typedef {{label: string, indexes: number[]}} Subset */

class RequestList {
  rows = byId("list");
  /** @type {View} */
  view = {};
  /** @type {Result[]} */
  matching = [];
  /** @type {Map<string | undefined, Subset>} Each finding's requests, by the finding's name. */
  findings = new Map();

  /** @param {Result[]} results Worst first. */
  constructor(results) {
    this.results = results;
    for (const id of /** @type {const} */ (["verdict", "cause"]))
      for (const value of new Set(results.map((result) => result[id])))
        if (value) control(id).append(new Option(value));
    this.listen();
  }

  listen() {
    for (const id of CONTROLS)
      control(id).addEventListener("input", () => {
        // A search covers the whole run, and a filter is useless on a single request.
        const finding = id === "search" ? "" : this.view.finding;
        const requests = id === "sort" ? this.view.requests : "";
        this.change({ ...this.view, [id]: control(id).value, finding, requests, open: "" });
      });
    byId("clear").addEventListener("click", () => this.goTo({ sort: this.view.sort }));
    byId("skip").addEventListener("click", () => this.scrollToView());
    byId("more").addEventListener("click", () => this.focusRow(this.rows.childElementCount));
    this.rows.addEventListener("toggle", () => this.recordOpenRows(), { capture: true });
    this.rows.addEventListener("change", (event) => this.recordSamples(event), { capture: true });
    addEventListener("hashchange", () => {
      this.show(viewAt(location.hash));
      if (this.view.open) this.scrollToView();
    });
    document.addEventListener("click", (event) => {
      const link = /** @type {Element} */ (event.target).closest("a");
      if (!link?.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.goTo(viewAt(link.hash));
    });
  }

  /** Shows a view as a new step in the browser's history. @param {View} view */
  goTo(view) {
    if (fragmentOf(view) !== fragmentOf(this.view)) history.pushState(null, "", fragmentOf(view));
    this.show(view);
    this.scrollToView();
  }

  /** Shows a view in place of the current step. @param {View} view */
  change(view) {
    this.show(view);
    history.replaceState(null, "", fragmentOf(view));
  }

  /** @param {Event} event A choice in one of a row's two pickers. */
  recordSamples({ target }) {
    const row = /** @type {HTMLElement} */ (/** @type {Element} */ (target).closest(".row"));
    const samples = Array.from(row.querySelectorAll("select"), (picker) => picker.selectedIndex);
    row.dataset.samples = `-${samples.join("-")}`;
    this.recordOpenRows();
  }

  recordOpenRows() {
    const rows = /** @type {NodeListOf<HTMLElement>} */ (this.rows.querySelectorAll(".row[open]"));
    const open = Array.from(rows, ({ dataset }) => `${dataset.index}${dataset.samples ?? ""}`).join(
      ".",
    );
    if (open === (this.view.open ?? "")) return;
    this.view.open = open;
    history.replaceState(null, "", fragmentOf(this.view));
  }

  scrollToView() {
    byId("requests").scrollIntoView();
    const open = this.rows.querySelector(".row[open]");
    (open ?? this.rows).querySelector("summary")?.focus({ preventScroll: true });
    if (open) reveal(open);
  }

  /** @param {View} view @returns {Subset | undefined} */
  subsetOf({ finding, requests }) {
    const indexes = [...rowsIn(requests).keys()];
    const label = `Only ${counted(indexes.length, "chosen request")}`;
    return indexes.length ? { label, indexes } : this.findings.get(finding);
  }

  /** @param {View} view */
  show(view) {
    this.view = view;
    for (const id of CONTROLS) {
      if (control(id).value !== (view[id] ?? "")) control(id).value = view[id] ?? "";
      // The URL may name an option that this run lacks, which leaves the control blank.
      if (!control(id).value) view[id] = control(id).value = "";
    }
    const subset = this.subsetOf(view);
    const ranks = new Map(subset?.indexes.map((index, rank) => [index, rank]));
    const isFound = searchFor(view.search ?? "");
    this.matching = this.results.filter(
      (result) =>
        (!view.verdict || result.verdict === view.verdict) &&
        (!view.cause || result.cause === view.cause) &&
        (!subset || ranks.has(result.index)) &&
        isFound(result),
    );
    const key = SORT_KEYS.get(view.sort);
    const last = -Number.MAX_VALUE;
    if (key) this.matching.sort((a, b) => (key(b) ?? last) - (key(a) ?? last));
    else this.matching.sort((a, b) => (ranks.get(a.index) ?? 0) - (ranks.get(b.index) ?? 0));

    byId("shown").textContent = `${figure(this.matching.length)} of ${figure(this.results.length)}`;
    byId("subset").textContent = subset?.label ?? "";
    byId("clear").hidden = !(view.search || view.verdict || view.cause || subset);
    byId("nothing").hidden = this.matching.length > 0;
    const open = rowsIn(view.open);
    this.rows.replaceChildren();
    const lastOpen = this.matching.map(({ index }) => open.has(index)).lastIndexOf(true);
    this.addRowsThrough(Math.max(lastOpen, 0));
  }

  /** Adds pages of rows until the list reaches `position`. @param {number} position */
  addRowsThrough(position) {
    const open = rowsIn(this.view.open);
    const end = PAGE_ROWS * (Math.floor(position / PAGE_ROWS) + 1);
    for (const result of this.matching.slice(this.rows.childElementCount, end))
      this.rows.append(rowElement(result, open.get(result.index)));
    byId("more").hidden = this.rows.childElementCount === this.matching.length;
  }

  /** @param {number} position */
  focusRow(position) {
    this.addRowsThrough(position);
    const row = this.rows.children[position];
    // The heading of an opened row may be in view while the start of the row is not.
    row?.querySelector("summary")?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: "nearest" });
  }
}
