// The requests that did not move off the Chat endpoint, grouped by the reason.

/** @type {Record<string, string>} */
const CHAT_CAUSES = {
  model: "The Responses endpoint does not serve the model.",
  untranslatable: "A field of the request works only on Chat.",
  rejected: "The Responses endpoint rejected the translation.",
  ignored: "The Responses endpoint ignored the response format.",
};

const MOST_FIELD_LINKS = 8;

/** @param {Result[]} results @param {(result: Result) => string} keyOf */
function largestGroups(results, keyOf) {
  return [...Map.groupBy(results, keyOf)].sort((a, b) => b[1].length - a[1].length);
}

/** @param {Result} result */
function routeDifference(result) {
  return result.differences?.find(({ cause }) => cause === "route");
}

/** The fields that kept a request on Chat, such as "audio, modalities". @param {Result} result */
function chatFieldsOf(result) {
  const changes = routeDifference(result)?.new?.split(", ") ?? [];
  return changes
    .filter((change) => change.endsWith("=chat") && change !== "route=chat")
    .map((change) => change.replace(/=chat$/, ""))
    .join(", ");
}

/** @param {RequestList} list */
function showUnmoved(list) {
  const unmoved = list.results.filter(({ verdict }) => verdict === "not-moved");
  /** @param {string} finding @param {string} label @param {Result[]} results */
  const linkTo = (finding, label, results) => {
    const indexes = results.map(({ index }) => index);
    list.findings.set(finding, { label: `Still on Chat: ${finding}`, indexes });
    return viewLink("chip", { finding }, label);
  };
  const byCause = largestGroups(unmoved, (result) => routeDifference(result)?.path ?? "");
  for (const [cause, results] of byCause) {
    const byFields = largestGroups(results, chatFieldsOf).filter(([fields]) => fields);
    const links = [
      linkTo(cause, `List ${counted(results.length, "request")}`, results),
      ...byFields
        .slice(0, MOST_FIELD_LINKS)
        .map(([fields, some]) =>
          linkTo(`${cause} (${fields})`, `${fields} ×${figure(some.length)}`, some),
        ),
    ];
    const badge = element("span", "badge not-moved", "not-moved");
    byId("unmoved-list").append(findingElement(badge, [cause], [CHAT_CAUSES[cause] ?? ""], links));
  }
  byId("unmoved").hidden = !unmoved.length;
}
