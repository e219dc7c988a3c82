// The details that an opened row shows.

const RECENT_MESSAGES = 4;

/** The causes whose values are JSON. */
const JSON_CAUSES = ["json-value", "tool-arguments"];

/** @param {Result} result */
function factList(result) {
  const [model, newModel] = [result.request, result.translated].map((body) => fieldsOf(body).model);
  const facts = [
    ["Model", model],
    ["Model on the new endpoint", newModel !== model && newModel],
    ["custom_id", result.id],
    ["Translation", result.changes],
    ["Unsettled", result.unsettled && "more --samples may tell"],
    ["Abridged", result.abridged && "results.jsonl has every message and sample"],
  ];
  const items = facts.map(
    ([name, value]) =>
      dotted([value]) &&
      element("div", "", element("dt", "", dotted([name])), element("dd", "", dotted([value]))),
  );
  return element("dl", "facts", items);
}

/** @param {Message[]} messages */
function conversation(messages) {
  return element(
    "div",
    "",
    messages.map((message) =>
      element(
        "div",
        "message",
        element("span", "quiet", dotted([message.role])),
        element("div", "text", textOf(message)),
      ),
    ),
  );
}

/** @param {Result} result @returns {Child[]} */
function promptSection(result) {
  const messages = messagesOf(result);
  const earlier = messages.slice(0, -RECENT_MESSAGES);
  return [
    messages.length > 0 && element("h3", "", "Prompt"),
    earlier.length > 0 &&
      disclosure("aside", [counted(earlier.length, "earlier message")], () =>
        conversation(earlier),
      ),
    conversation(messages.slice(-RECENT_MESSAGES)),
  ];
}

/** @param {Result} result @param {Difference} difference @returns {Child[][]} */
function differenceCells(result, { cause, path, evidence, old: left, new: right }) {
  if (cause === "route") return [[], [dotted([CHAT_CAUSES[path], chatFieldsOf(result)])]];
  if (cause === "status" && !result.abridged)
    return SIDES.map((side) => {
      const [count, ...failures] = describeFailures(result[side] ?? []);
      return [element("strong", "", count), ...failures.map((line) => `\n${line}`)];
    });
  // The results hold only the start of each value.
  if (left === right) return [[element("span", "absent", "See the replies below")]];
  // Only what the model wrote is marked, and not excerpts, which start at different places.
  const isMarked = [...JSON_CAUSES, "text"].includes(cause) && !evidence;
  return isMarked || !left || !right ? markTexts(left, right) : [[left], [right]];
}

/** @param {Result} result @returns {Child[]} */
function differenceSection(result) {
  const { verdict, differences = [] } = result;
  if (verdict === "skipped")
    return differences.map(({ path }) =>
      element("p", "", `Not sent: ${path} could have side effects.`),
    );
  if (!differences.length) return [];
  const entries = differences.map((difference) => ({
    label: [
      `${difference.cause} `,
      element("span", "code", difference.path),
      !difference.confirmed && element("span", "quiet", " within the noise"),
      difference.evidence && element("div", "quiet evidence", difference.evidence),
    ],
    cells: differenceCells(result, difference),
    className: JSON_CAUSES.includes(difference.cause) ? "code" : "",
  }));
  return [
    element("h3", "", "Across all samples"),
    differenceTable(["What differs", "Old", "New"], entries),
  ];
}

/** @param {Result} result */
function detailOf(result) {
  const hasReplies = SIDES.some((side) => result[side]?.length);
  const bodies = SIDES.map((side) => takeAway(result, side));
  return element(
    "div",
    "detail",
    factList(result),
    promptSection(result),
    differenceSection(result),
    hasReplies && [element("h3", "", "Replies"), sampleViewer(result)],
    element("h3", "", "The request as it was sent"),
    sideBySide(bodies, "take-away"),
  );
}
