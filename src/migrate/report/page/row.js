// One request in the list.

/** The two scores, or the answers that were marked right or wrong. @param {Grade} grade */
function scoresOf({
  source,
  expected,
  old: before,
  new: after,
  old_answer: left,
  new_answer: right,
}) {
  if (before === undefined) return "The judge gave no opinion";
  if (source !== "expected") return `${source}: ${before} → ${after}`;
  const short = (text = "") => (text.length > 24 ? `${text.slice(0, 24)}…` : text || "nothing");
  return `${short(left)} → ${short(right)} (expected ${short(expected)})`;
}

/** The reason for the verdict, as a closed row shows it. @param {Result} result */
function reasonOf(result) {
  const side = result.new?.some((reply) => !reply.ok) ? "new" : "old";
  const replies = result[side] ?? [];
  const failed = replies.filter((reply) => !reply.ok);
  const first = result.differences?.[0];
  if (result.cause === "route") return CHAT_CAUSES[first?.path ?? ""] ?? "route";
  if (result.grade && !failed.length && result.verdict !== "differs") return scoresOf(result.grade);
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

/** @param {Result} result @param {number[] | undefined} samples Given if the row is open. */
function rowElement(result, samples) {
  const question = element("span", "question", questionOf(result));
  question.dir = "auto";
  const reason = element("span", "quiet reason", reasonOf(result));
  const summary = [
    element("span", `badge ${result.verdict}`, result.verdict),
    element("span", "quiet place", result.place),
    question,
    reason,
    element("span", "quiet time", !!result.old?.length && `${oldToNew(result, "total_ms")} ms`),
  ];
  const row = disclosure("row", summary, () => detailOf(result, samples ?? []), !!samples);
  if (samples?.length) row.dataset.samples = `-${samples.join("-")}`;
  row.dataset.index = String(result.index);
  // Only a row that the reader opens or closes is scrolled to, and not one that the URL opens.
  const scroll = () => (row.open ? reveal(row) : row.scrollIntoView({ block: "nearest" }));
  row.firstElementChild?.addEventListener("click", () =>
    row.addEventListener("toggle", scroll, { once: true }),
  );
  return row;
}
