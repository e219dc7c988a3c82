// One request in the list.

/** What a closed row says about the verdict. @param {Result} result */
function reasonOf(result) {
  const side = result.new?.some((reply) => !reply.ok) ? "new" : "old";
  const replies = result[side] ?? [];
  const failed = replies.filter((reply) => !reply.ok);
  const first = result.differences?.[0];
  if (result.cause !== "status" || !failed.length)
    return dotted([result.cause, first?.path, first?.evidence]);
  return dotted([
    failed.length < replies.length && `${failed.length} of ${replies.length} ${side} failed`,
    failureOf(failed[0]),
  ]);
}

/** A measure on both sides, as in "120 → 95". @param {Result} result @param {string} name */
function oldToNew(result, name) {
  return SIDES.map((side) => roughFigure(measured(result, side, name))).join(" → ");
}

/** Scrolls to an opened row, and on to its first difference. @param {Element} row */
function reveal(row) {
  row.scrollIntoView({ block: "nearest" });
  const marks = ".replies :is(del, ins, .failure)";
  const first = (row.querySelector(marks) ?? row.querySelector(".replies"))?.getClientRects()[0];
  const lowest = 0.6 * innerHeight;
  if (first && first.top > lowest) scrollBy(0, first.top - lowest);
}

/** @param {Result} result @param {boolean} open */
function rowElement(result, open) {
  const question = element("span", "question", questionOf(result));
  question.dir = "auto";
  const reason = element("span", "quiet reason", reasonOf(result));
  reason.title = reason.textContent;
  const summary = [
    element("span", `badge ${result.verdict}`, result.verdict),
    element("span", "quiet place", result.place),
    question,
    reason,
    element("span", "quiet time", !!result.old?.length && `${oldToNew(result, "total_ms")} ms`),
  ];
  const row = disclosure("row", summary, () => detailOf(result), open);
  row.dataset.index = String(result.index);
  // Only a row that the reader opens is scrolled to, and not one that the address opens.
  row.firstElementChild?.addEventListener("click", () => {
    if (!row.open) row.addEventListener("toggle", () => reveal(row), { once: true });
  });
  return row;
}
