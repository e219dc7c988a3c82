// The details that an opened row shows.

const RECENT_MESSAGES = 4;

/** A request may be invalid, so nothing about its shape is assumed. @param {Result} result */
function messagesOf(result) {
  const messages = result.request?.messages;
  return /** @type {Message[]} */ (Array.isArray(messages) ? messages.filter(isContainer) : []);
}

/** @param {Message} message */
function textOf({ content, tool_calls: calls }) {
  const parts = [content, calls].flat().filter((part) => part !== null && part !== undefined);
  return parts.map(textOfPart).join("\n");
}

/** @param {unknown} part */
function textOfPart(part) {
  if (!isContainer(part)) return typeof part === "string" ? part : formatJson(part);
  if (typeof part.text === "string") return part.text;
  const call = part.function;
  if (isContainer(call)) return `${dotted([call.name])}(${dotted([call.arguments])})`;
  return `[${dotted([part.type])}]`;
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
    element("h3", "", "Prompt"),
    earlier.length > 0 &&
      disclosure("earlier", [counted(earlier.length, "earlier message")], () =>
        conversation(earlier),
      ),
    conversation(messages.slice(-RECENT_MESSAGES)),
  ];
}

/** @param {Result} result @returns {Child[]} */
function differenceSection({ verdict, differences = [] }) {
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
    ],
    left: difference.old,
    right: difference.new,
    plain: difference.cause === "status", // an error marked as an addition would be green
  }));
  return [
    element("h3", "", "Across all samples"),
    differenceTable(["What differs", "Typical old", "Typical new"], entries),
  ];
}

/** @param {string} source The row's JSON, parsed again here to keep large numbers exact. */
function requestsAsSent(source) {
  const { request, translated } = /** @type {Result} */ (parseExactly(source));
  const texts = [
    formatJson(request ?? null),
    translated ? formatJson(translated) : "Not translated",
  ];
  return element(
    "div",
    "",
    sideBySide([[element("h4", "", "Chat Completions")], [element("h4", "", "Responses")]], ""),
    sideBySide(
      texts.map((text) => [text]),
      "text code",
    ),
  );
}

/** @param {Result} result @param {string} source */
function detailOf(result, source) {
  const { old: olds = [], new: news = [] } = result;
  const facts = dotted([
    result.request?.model,
    result.id && `custom_id ${result.id}`,
    result.changes && `translation: ${result.changes}`,
    result.unsettled && "unsettled: more --samples may tell",
    result.abridged && "abridged to keep this page small; results.jsonl has all of it",
  ]);
  return element(
    "div",
    "detail",
    element("p", "quiet", facts),
    promptSection(result),
    differenceSection(result),
    olds.length + news.length > 0 && [element("h3", "", "Replies"), replyViewer(olds, news)],
    !result.abridged &&
      disclosure("sent", ["The request and its translation"], () => requestsAsSent(source)),
  );
}
