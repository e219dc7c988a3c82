// Two replies side by side.

const MOST_PATHS = 100;

/** @param {Child[][]} sides @param {string} className */
function sideBySide(sides, className) {
  return element(
    "div",
    "pair",
    sides.map((side) => element("div", className, side)),
  );
}

/**
 * @param {string[]} headings
 * @param {{label: Child[], left: string | null, right: string | null, plain?: boolean}[]} entries
 */
function differenceTable(headings, entries) {
  const rows = entries.map(({ label, left, right, plain }) =>
    element(
      "tr",
      "",
      element("td", "", label),
      (plain ? [[left], [right]] : diffTexts(left, right)).map((side) =>
        element("td", "code", side),
      ),
    ),
  );
  return element("table", "paths", headerRow(headings), rows);
}

/** @param {unknown} left @param {unknown} right @returns {Child[]} */
function compareJson(left, right) {
  const found = diffJson(left, right);
  const texts = [formatJson(left), formatJson(right)];
  if (!found.length)
    return [
      sideBySide(
        texts.map((text) => [text]),
        "text code",
      ),
    ];
  const entries = found
    .slice(0, MOST_PATHS)
    .map((entry) => ({ ...entry, label: [element("span", "code", entry.path)] }));
  return [
    sideBySide(diffTexts(texts[0], formatJson(inOrderOf(left, right))), "text code"),
    differenceTable(["Path", "On the left", "On the right"], entries),
    found.length > MOST_PATHS &&
      element("p", "quiet", `and ${figure(found.length - MOST_PATHS)} more`),
  ];
}

/**
 * `value` with its keys in the order of `model`, so that only real differences get marked.
 * @param {unknown} model
 * @param {unknown} value
 * @returns {unknown}
 */
function inOrderOf(model, value) {
  if (!isContainer(model) || !isContainer(value)) return value;
  if (Array.isArray(value)) return value.map((item, at) => inOrderOf(model[at], item));
  const keys = [...new Set([...Object.keys(model), ...Object.keys(value)])].filter((key) =>
    Object.hasOwn(value, key),
  );
  return Object.fromEntries(keys.map((key) => [key, inOrderOf(model[key], value[key])]));
}

/** @param {string} label @param {(string | null | undefined)[]} texts @returns {Child[]} */
function comparePart(label, [left, right]) {
  const values = [left, right].map((text) => parseExactly(text ?? ""));
  const body = values.every(isContainer)
    ? compareJson(values[0], values[1])
    : [sideBySide(diffTexts(left, right), "text")];
  return [element("h4", "", label), ...body];
}

/**
 * What a reply says, by a label under which it meets the same part of another reply.
 * @param {Reply | undefined} reply
 */
function partsOf(reply) {
  /** @type {Map<string, string>} */
  const parts = new Map();
  reply?.choices?.forEach((choice, index) => {
    const prefix = index ? `Choice ${index}: ` : "";
    if (choice.content) parts.set(`${prefix}Content`, choice.content);
    if (choice.refusal) parts.set(`${prefix}Refusal`, choice.refusal);
    /** @type {Map<string | null, number>} */
    const seen = new Map();
    for (const { name, arguments: text } of choice.tool_calls ?? []) {
      const nth = (seen.get(name) ?? 0) + 1;
      seen.set(name, nth);
      parts.set(`${prefix}Call to ${name}${nth > 1 ? ` #${nth}` : ""}`, text ?? "");
    }
  });
  return parts;
}

/** @param {Reply | undefined} reply */
function factsOf(reply) {
  if (!reply) return "Not called";
  const { usage, first_token_ms: first } = reply;
  return dotted([
    reply.status ? `HTTP ${reply.status}` : "No answer",
    reply.choices?.map((choice) => choice.finish_reason ?? "unfinished").join(", "),
    `${figure(reply.total_ms)} ms${typeof first === "number" ? ` (first token ${figure(first)})` : ""}`,
    usage && `${figure(usage.prompt)} tokens in, ${figure(usage.completion)} out`,
    usage?.cached && `${figure(usage.cached)} cached`,
  ]);
}

/** @param {(Reply | undefined)[]} replies */
function compareReplies(replies) {
  const parts = replies.map(partsOf);
  const labels = new Set(parts.flatMap((side) => [...side.keys()]));
  const errors = replies.map((reply) => dotted([reply?.error?.message, reply?.error?.code]));
  const thoughts = replies.map((reply) => reply?.choices?.[0]?.reasoning);
  return element(
    "div",
    "",
    sideBySide(
      replies.map((reply) => [factsOf(reply)]),
      "quiet",
    ),
    errors.some(Boolean) &&
      sideBySide(
        errors.map((error) => [error && element("div", "text failure", error)]),
        "",
      ),
    [...labels].flatMap((label) =>
      comparePart(
        label,
        parts.map((side) => side.get(label)),
      ),
    ),
    thoughts.some(Boolean) &&
      disclosure("earlier", ["Reasoning"], () =>
        sideBySide(
          thoughts.map((text) => [text]),
          "text",
        ),
      ),
  );
}

/** The first of the replies that came most often. @param {Reply[]} replies */
function typicalIndex(replies) {
  const texts = replies.map((reply) =>
    JSON.stringify([reply.ok, reply.status, [...partsOf(reply)]]),
  );
  const counts = texts.map((text) => texts.filter((other) => other === text).length);
  return counts.indexOf(Math.max(...counts));
}

/**
 * Either side can show any sample, so the old endpoint can be seen against itself too.
 * @param {Reply[]} olds
 * @param {Reply[]} news
 */
function replyViewer(olds, news) {
  const samples = [...olds, ...news];
  const names = [
    ...olds.map((_, at) => `Old, sample ${at + 1} of ${olds.length}`),
    ...news.map((_, at) => `New, sample ${at + 1} of ${news.length}`),
  ];
  const view = element("div", "");
  const show = () =>
    view.replaceChildren(compareReplies(pickers.map((picker) => samples[picker.selectedIndex])));
  const starts = [typicalIndex(olds), news.length ? olds.length + typicalIndex(news) : -1];
  const pickers = starts.map((start, side) => {
    const picker = element(
      "select",
      "",
      names.map((name) => new Option(name)),
    );
    picker.selectedIndex = start;
    picker.setAttribute("aria-label", side ? "Reply on the right" : "Reply on the left");
    picker.addEventListener("change", show);
    return picker;
  });
  show();
  return element(
    "div",
    "replies",
    sideBySide(
      pickers.map((picker) => [picker]),
      "",
    ),
    view,
  );
}
