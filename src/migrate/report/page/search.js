// Which requests a search finds.

/** @type {WeakMap<Result, string>} */
const SEARCHABLE = new WeakMap();

/** Case and the kind of white space do not count. @param {string} text */
function normalized(text) {
  return text
    .normalize()
    .toLowerCase()
    .replace(/\s{2,}|[^\S ]/g, " ");
}

/**
 * Every value in `value`, without the JSON around it.
 * @param {unknown} value
 * @param {boolean} withKeys
 * @returns {string}
 */
function wordsIn(value, withKeys) {
  if (!isContainer(value)) return String(value ?? "");
  const keys = withKeys && !Array.isArray(value) ? Object.keys(value) : [];
  return [...keys, ...Object.values(value).map((item) => wordsIn(item, withKeys))].join("\0");
}

/** @param {Result} result */
function searchableText(result) {
  let text = SEARCHABLE.get(result);
  if (text === undefined) {
    const { verdict, cause, id, changes, unsettled, differences = [] } = result;
    const replies = SIDES.flatMap((side) => result[side] ?? []);
    const values = [
      [verdict, cause, id, changes, unsettled ? "unsettled" : ""],
      differences.map((each) => [each.cause, each.path, each.old, each.new, each.evidence]),
      replies.map((reply) => [reply.ok ? "" : failureOf(reply), reply.error, reply.choices]),
    ];
    const bodies = [result.request, result.translated].map(fieldsOf);
    text = normalized(`${wordsIn(values, false)}\0${wordsIn(bodies, true)}`);
    SEARCHABLE.set(result, text);
  }
  return text;
}

/**
 * A request must match every term: a word, a phrase in quotes, or a place such as `line 12`.
 * @param {string} query
 * @returns {(result: Result) => boolean}
 */
function searchFor(query) {
  const terms = normalized(query).matchAll(
    /(line|request) (\d[\d,]*)(?!\S)|["“„]([^"“”]*)["“”]?|\S+/g,
  );
  /** @type {((result: Result) => boolean)[]} */
  const tests = Array.from(terms, ([term, unit, number, phrase]) => {
    const place = unit && `${unit} ${figure(Number(number.replaceAll(",", "")))}`;
    return (result) =>
      result.place.startsWith(`${unit} `)
        ? result.place === place
        : searchableText(result).includes(phrase ?? term);
  });
  return (result) => tests.every((test) => test(result));
}
