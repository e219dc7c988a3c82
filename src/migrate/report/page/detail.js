// The details that an opened row shows.

const RECENT_MESSAGES = 4;

/** The causes whose values are JSON. */
const JSON_CAUSES = ["json-value", "tool-arguments"];

/** @param {Result} result */
function factList(result) {
  const model = fieldsOf(result.request).model;
  const newModel = result.models?.new ?? fieldsOf(result.translated).model;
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
  // Differences are marked only in whole texts, since excerpts start at different places.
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
  // Two models differ in most things, so only their confirmed differences are listed.
  const isTelling = (/** @type {Difference} */ { confirmed }) =>
    confirmed || result.question !== "no-worse";
  if (!differences.some(isTelling)) return [];
  const entries = differences.filter(isTelling).map((difference) => ({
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

/** @param {Result} result @returns {Child[]} */
function gradeSection({ grade, judge = [] }) {
  if (!grade) return [];
  const scores = SIDES.map((side) => `${side} ${grade[side] ?? "none"}`).join(", ");
  const opinions = judge.map((reply, at) => ({
    role: `judge, with the ${SIDES[1 - at]} reply as answer_b`,
    content: reply.ok ? reply.choices?.[0]?.content : failureOf(reply),
  }));
  const expected =
    grade.expected === undefined ? [] : [{ role: "expected", content: grade.expected }];
  return [element("h3", "", `Score: ${scores}`), conversation([...expected, ...opinions])];
}

/** @param {Result} result @param {number[]} samples The samples that the URL names, if any. */
function detailOf(result, samples) {
  const hasReplies = SIDES.some((side) => result[side]?.length);
  const bodies = SIDES.map((side) => takeAway(result, side));
  return element(
    "div",
    "detail",
    factList(result),
    promptSection(result),
    gradeSection(result),
    differenceSection(result),
    hasReplies && [element("h3", "", "Replies"), sampleViewer(result, samples)],
    element("h3", "", "The request as it was sent"),
    sideBySide(bodies, "take-away"),
  );
}
