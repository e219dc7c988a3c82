// JSON shown as it was written, and compared by value.

/** A number that a double would change, such as a 64-bit id. */
class ExactNumber {
  /** @param {string} source */
  constructor(source) {
    this.source = source;
  }
}

/**
 * @param {string} text
 * @returns {unknown} undefined if the text is not JSON
 */
function parseExactly(text) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keep = (_key, value, context) =>
    typeof value === "number" && context?.source && /[\d.]{16}|e.?\d{3}/i.test(context.source)
      ? new ExactNumber(context.source)
      : value;
  try {
    return JSON.parse(text, keep);
  } catch {
    return undefined;
  }
}

/** @param {unknown} value @returns {value is Record<string, unknown>} */
function isContainer(value) {
  return typeof value === "object" && value !== null && !(value instanceof ExactNumber);
}

/** @param {unknown} value @param {string} indent @returns {string} */
function formatJson(value, indent = "") {
  if (!isContainer(value))
    return value instanceof ExactNumber ? value.source : JSON.stringify(value);
  const isList = Array.isArray(value);
  const inner = indent + "  ";
  const lines = Object.entries(value).map(
    ([key, item]) =>
      `\n${inner}${isList ? "" : JSON.stringify(key) + ": "}${formatJson(item, inner)}`,
  );
  const body = lines.length ? `${lines.join(",")}\n${indent}` : "";
  return isList ? `[${body}]` : `{${body}}`;
}

/**
 * Every place at which two values differ. Key order does not count.
 * @param {unknown} left undefined where there is nothing
 * @param {unknown} right
 * @param {string} path
 * @returns {{path: string, left: string | null, right: string | null}[]}
 */
function diffJson(left, right, path = "$") {
  if (!isContainer(left) || !isContainer(right) || Array.isArray(left) !== Array.isArray(right)) {
    const [a, b] = [left, right].map((value) => (value === undefined ? null : formatJson(value)));
    return a === b ? [] : [{ path, left: a, right: b }];
  }
  const [a, b] = [left, right].map((value) => new Map(Object.entries(value)));
  return [...new Set([...a.keys(), ...b.keys()])].flatMap((key) => {
    const name = /^[\p{L}\p{N}_$]+$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
    return diffJson(a.get(key), b.get(key), path + (Array.isArray(left) ? `[${key}]` : name));
  });
}
