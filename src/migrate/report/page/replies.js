// Two replies side by side. Throughout, `names` says which sample each of the two is.

const MOST_PATHS = 100;

/** @param {string[]} texts @param {unknown[]} values @param {string[]} names @returns {Child[]} */
function compareJson(texts, [left, right], names) {
  const found = diffJson(left, right);
  if (!found.length && texts[0] !== texts[1])
    return [
      element("p", "quiet", "The same value, written differently."),
      textComparison(texts, "text code", names),
    ];
  const entries = found.slice(0, MOST_PATHS).map((entry) => ({
    label: [element("span", "code", entry.path)],
    cells: markTexts(entry.left, entry.right),
    className: "code",
  }));
  return [
    textComparison([formatJson(left), formatJson(inOrderOf(left, right))], "text code", names),
    found.length > 0 && differenceTable(["Path", ...names], entries),
    found.length > MOST_PATHS &&
      element("p", "quiet", `and ${figure(found.length - MOST_PATHS)} more`),
  ];
}

/**
 * @param {string} label
 * @param {(string | undefined)[]} parts
 * @param {string[]} names
 * @returns {Child[]}
 */
function comparePart(label, parts, names) {
  const texts = parts.map((part) => part ?? "");
  const values = texts.map(parseExactly);
  const body = values.every(isContainer)
    ? compareJson(texts, values, names)
    : [textComparison(parts, "text", names)];
  return [element("h4", "", label), ...body];
}

/**
 * A reply's parts, keyed by a label that pairs each with the same part of another reply.
 * @param {Reply | undefined} reply
 */
function partsOf(reply) {
  /** @type {Map<string, string>} */
  const parts = new Map();
  reply?.choices?.forEach((choice, index) => {
    const prefix = index
      ? `Choice ${index + 1} of the ${reply.choices?.length} that n asks for: `
      : "";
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
  if (!wasSent(reply)) return statusOf(reply);
  const { usage, attempts, first_token_ms: first } = reply;
  return dotted([
    statusOf(reply),
    reply.chat_cause && `from the Chat endpoint (${reply.chat_cause})`,
    attempts > 1 && `tried ${figure(attempts)} times`,
    reply.choices?.map((choice) => choice.finish_reason ?? "unfinished").join(", "),
    `${roughFigure(reply.total_ms)} ms`,
    typeof first === "number" && `first token at ${roughFigure(first)} ms`,
    usage && `${figure(usage.prompt)} tokens in, ${figure(usage.completion)} out`,
    usage?.cached && `${figure(usage.cached)} cached`,
  ]);
}

/** The call's status, timing and usage. @param {Reply | undefined} reply @returns {Child[]} */
function outcomeOf(reply) {
  const error = dotted([reply?.error?.message, reply?.error?.code]);
  const { status, message } = reply?.rejection ?? {};
  const problem = dotted([
    status && `The Responses endpoint answered HTTP ${status}: ${message}`,
    error,
  ]);
  return [
    element("p", "quiet", factsOf(reply)),
    problem && element("div", "text failure", problem),
  ];
}

/** @param {(Reply | undefined)[]} replies @param {string[]} names */
function compareReplies(replies, names) {
  const parts = replies.map(partsOf);
  const labels = new Set(parts.flatMap((side) => [...side.keys()]));
  const thoughts = replies.map((reply) => [reply?.choices?.[0]?.reasoning]);
  return element(
    "div",
    "",
    [...labels].flatMap((label) =>
      comparePart(label, [parts[0].get(label), parts[1].get(label)], names),
    ),
    thoughts.flat().some(Boolean) &&
      disclosure("aside", ["Reasoning"], () => sideBySide(thoughts, "text", names)),
  );
}
