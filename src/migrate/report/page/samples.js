// A request's samples: which of them failed, and which two are shown side by side.

/** @typedef {{reply: Reply, name: string, label: string, oddity: string, gist: string}} Sample */

/** Why a reply is not a full answer, or an empty string. @param {Reply} reply */
function oddityOf(reply) {
  const choices = reply.choices ?? [];
  if (!reply.ok) return "failed";
  if (choices.some(({ refusal }) => refusal)) return "refusal";
  if (choices.some(({ finish_reason: reason }) => reason === "length")) return "cut off";
  return partsOf(reply).size ? "" : "empty";
}

/**
 * Samples with the same `gist` are equal. A request that the translation refused has one sample,
 * however often it was tried.
 * @param {Result} result
 * @param {Side} side
 * @returns {Sample[]}
 */
function samplesOf(result, side) {
  const replies = (result[side] ?? []).filter((reply, at) => !at || wasSent(reply));
  const title = side === "old" ? "Old" : "New";
  return replies.map((reply, at) => ({
    reply,
    name: `${title} ${at + 1}`,
    label: wasSent(reply)
      ? dotted([`${title}, sample ${at + 1} of ${replies.length}`, oddityOf(reply)])
      : `${title}, not sent`,
    oddity: oddityOf(reply),
    gist: JSON.stringify([reply.ok, reply.status, [...partsOf(reply)]]),
  }));
}

/**
 * How many of a side's samples failed, and then a line for each way in which they did.
 * @param {Reply[]} replies
 * @returns {string[]}
 */
function describeFailures(replies) {
  if (replies.length && !replies.some(wasSent)) return [failureOf(replies[0])];
  const failed = replies.flatMap((reply, at) => (reply.ok ? [] : at + 1));
  const ways = Map.groupBy(failed, (number) => failureOf(replies[number - 1]));
  return [
    `${failed.length || "None"} of ${replies.length} failed`,
    ...[...ways].map(([failure, numbers]) =>
      numbers.length === replies.length
        ? failure
        : `Sample${numbers.length > 1 ? "s" : ""} ${numbers.join(", ")}: ${failure}`,
    ),
  ];
}

/** The first of the most frequent samples. @param {Sample[]} samples */
function typicalOf(samples) {
  const counts = samples.map(({ gist }) => samples.filter((other) => other.gist === gist).length);
  return samples.at(counts.indexOf(Math.max(...counts)));
}

/**
 * Each side's typical sample. If both have the same `trait`, one is replaced by one that differs.
 * @param {Sample[]} olds
 * @param {Sample[]} news
 * @param {"oddity" | "gist"} trait
 */
function contrasting(olds, news, trait) {
  const [left, right] = [typicalOf(olds), typicalOf(news)];
  if (left?.[trait] !== right?.[trait]) return [left, right];
  const unlike = (/** @type {Sample} */ sample) => sample[trait] !== left?.[trait];
  return news.some(unlike) ? [left, news.find(unlike)] : [olds.find(unlike) ?? left, right];
}

/**
 * If no difference is confirmed, a rare failure or refusal is shown in preference to wording.
 * @param {Result} result
 * @param {Sample[]} olds
 * @param {Sample[]} news
 */
function firstShown(result, olds, news) {
  if (result.grade && result.question !== "same") return [olds[0], news[0]]; // the scored ones
  const oddities = new Set([...olds, ...news].map(({ oddity }) => oddity));
  const showsOddity = result.verdict !== "differs" && oddities.size > 1;
  return contrasting(olds, news, showsOddity ? "oddity" : "gist");
}

/**
 * Either side can show any sample, so the old endpoint can also be compared with itself.
 * @param {Result} result
 * @param {number[]} chosen The samples that the URL names, if any.
 */
function sampleViewer(result, chosen) {
  const [olds, news] = SIDES.map((side) => samplesOf(result, side));
  const samples = [...olds, ...news];
  const outcomes = SIDES.map(() => element("div", ""));
  const comparison = element("div", "");
  const show = () => {
    /** @type {(Sample | undefined)[]} */
    const picked = pickers.map((picker) => samples[picker.selectedIndex]);
    const replies = picked.map((sample) => sample?.reply);
    const names = picked.map((sample) => sample?.name ?? "");
    replies.forEach((reply, at) =>
      outcomes[at].replaceChildren(element("div", "", outcomeOf(reply))),
    );
    comparison.replaceChildren(compareReplies(replies, names));
  };
  const pickers = firstShown(result, olds, news).map((first, at) => {
    const options = samples.map(({ label }) => new Option(label));
    const picker = element("select", "", options);
    picker.selectedIndex = samples[chosen[at]] ? chosen[at] : first ? samples.indexOf(first) : -1;
    picker.setAttribute("aria-label", at ? "Second reply" : "First reply");
    picker.addEventListener("change", show);
    return picker;
  });
  show();
  const heads = pickers.map((picker, at) => [picker, outcomes[at]]);
  return element("div", "replies", sideBySide(heads, ""), comparison);
}
