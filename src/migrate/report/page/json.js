// JSON shown as it was written, and compared by value.

/**
 * TypeScript does not know these two functions yet. A browser without them rounds numbers.
 * @type {JSON & {rawJSON?: (text: string) => object, isRawJSON?: (value: unknown) => boolean}}
 */
const RAW = JSON;

/**
 * Keeps the text of numbers that JavaScript would write differently, such as 10.0 or a 64-bit id.
 * @param {string} text
 * @returns {unknown} undefined if the text is not JSON
 */
function parseExactly(text) {
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const keep = (_key, value, context) =>
    (typeof value === "number" && context && RAW.rawJSON?.(context.source)) || value;
  try {
    return JSON.parse(text, keep);
  } catch {
    return undefined;
  }
}

/** @param {unknown} value @returns {value is Record<string, unknown>} */
function isContainer(value) {
  return typeof value === "object" && value !== null && !RAW.isRawJSON?.(value);
}

/** @param {unknown} value */
function formatJson(value) {
  return JSON.stringify(value, null, 2);
}

/** One spelling for each value, so that 10 equals 10.0 and 1e1. @param {string | null} json */
function canonical(json) {
  const number = json?.match(/^(-?)(\d+)(?:\.(\d+))?(?:e(.+))?$/i);
  if (!number) return json;
  const [, sign, whole, fraction = "", exponent = "0"] = number;
  const digits = (whole + fraction).replace(/^0+/, "");
  const power = Number(exponent) - fraction.length + digits.length;
  return digits ? `${sign}0.${digits.replace(/(?<!0)0+$/, "")}e${power}` : "0";
}

/**
 * `value` with its keys in the order of `model`, so that a change of order gets no mark.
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
    return canonical(a) === canonical(b) ? [] : [{ path, left: a, right: b }];
  }
  const [a, b] = [left, right].map((value) => new Map(Object.entries(value)));
  return [...new Set([...a.keys(), ...b.keys()])].flatMap((key) => {
    const name = /^[\p{L}\p{N}_$]+$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
    return diffJson(a.get(key), b.get(key), path + (Array.isArray(left) ? `[${key}]` : name));
  });
}
