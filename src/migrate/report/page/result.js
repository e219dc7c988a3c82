// One request's result, and the functions that read it.

/**
 * The types of docs/results-format.md, as modified by row.h, with only the members used here.
 * @typedef {{name: string | null, arguments: string | null}} Call
 * @typedef {{finish_reason: string | null, content: string | null, refusal: string | null,
 *   reasoning: string | null, tool_calls?: Call[]}} Choice
 * @typedef {{ok: boolean, status: number, error: {message: string, code: string | null} | null,
 *   attempts: number, first_token_ms: number | null, total_ms: number | null, choices?: Choice[],
 *   usage: Record<string, number | null> | null, chat_cause?: string | null,
 *   recorded?: boolean, rejection?: {status: number, message: string}}} Reply
 * @typedef {{source: string, expected?: string, old?: number, new?: number, old_answer?: string,
 *   new_answer?: string}} Grade
 * @typedef {{cause: string, path: string, old: string | null, new: string | null,
 *   confirmed: boolean, evidence?: string}} Difference
 * @typedef {{role?: unknown, content?: unknown, tool_calls?: unknown}} Message
 * @typedef {{file: string, line: number, first: number, last: number}} Source
 * @typedef {{json: string, source?: Source}} RequestBody
 * @typedef {{line: number, index: number, id: string | null, time?: number, verdict: string,
 *   cause: string | null, differences?: Difference[], unsettled: boolean, changes: string,
 *   upstreams?: {old: string, new: string}, request?: RequestBody | null,
 *   translated?: RequestBody | null, old?: Reply[], new?: Reply[], abridged: boolean,
 *   grade?: Grade, judge?: Reply[], question?: string, models?: Record<Side, string>,
 *   rule_upstreams?: Side[], place: string}} Result
 * @typedef {"old" | "new"} Side
 */

/** @type {Side[]} */
const SIDES = ["old", "new"];

const LONGEST_QUESTION = 200;

/**
 * Adds `place`, which tells a reader where the request is in the input. Requests that share a line,
 * as in a JSON array on one line, are told apart by their number in the input.
 * @param {string} jsonLines
 * @returns {Result[]}
 */
function readResults(jsonLines) {
  const lines = jsonLines.split("\n").filter(Boolean);
  /** @type {Result[]} */
  const results = lines.map((line) => JSON.parse(line));
  const linesAreShared = new Set(results.map(({ line }) => line)).size < results.length;
  for (const result of results)
    result.place = linesAreShared
      ? `request ${figure(result.index + 1)}`
      : `line ${figure(result.line)}`;
  return results;
}

/**
 * A request may be invalid, so nothing about its shape is assumed.
 * @param {RequestBody | null | undefined} body
 * @returns {Record<string, unknown>}
 */
function fieldsOf(body) {
  const fields = JSON.parse(body?.json ?? "null");
  return isContainer(fields) ? fields : {};
}

/** @param {Result} result */
function messagesOf(result) {
  const { messages } = fieldsOf(result.request);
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

/** The start of the user's last message. @param {Result} result */
function questionOf(result) {
  const messages = messagesOf(result);
  const question = messages.filter(({ role }) => role === "user").pop() ?? messages.pop() ?? {};
  return textOf(question).slice(0, LONGEST_QUESTION);
}

/** False if the translation refused the request, so that no call was made. @param {Reply} reply */
function wasSent(reply) {
  return reply.attempts !== 0 || !!reply.recorded;
}

/** @param {Reply} reply */
function statusOf(reply) {
  if (reply.recorded) return "From the capture";
  if (!wasSent(reply)) return "Not sent, because the translation refused it";
  return reply.status ? `HTTP ${reply.status}` : "No answer";
}

/** @param {Reply} reply */
function failureOf(reply) {
  return `${wasSent(reply) ? statusOf(reply) : "Not translated"}: ${reply.error?.message ?? ""}`;
}

/**
 * A time or a count of tokens from a side's first reply, the one that the percentiles use.
 * @param {Result} result
 * @param {Side} side
 * @param {string} name
 */
function measured(result, side, name) {
  const reply = result[side]?.[0];
  if (!reply || !wasSent(reply)) return null;
  const value =
    name === "total_ms" || name === "first_token_ms"
      ? reply[name]
      : reply.usage?.[name.replace("_tokens", "")];
  return typeof value === "number" && Number.isFinite(value) ? value : null;
}
