// Exporting a request to reproduce it: as JSON, as a file or as a curl command.

const COPIED_SHOWN_MS = 3000;

/** @param {string} word */
function shellQuoted(word) {
  return `'${word.replace(/\p{Cc}/gu, "").replaceAll("'", "'\\''")}'`;
}

/** A shell command that prints a body in full, if the page shortens it. @param {Source} source */
function extractCommand({ file, line, first, last }) {
  return `sed -n ${line}p ${shellQuoted(`./${file}`)} | cut -b ${first}-${last}`;
}

/**
 * The variable that holds a side's key. As in `compare`, each key is for one origin only, so a
 * server that a rule names gets none of the usual keys. Results before version 3 do not say
 * whether a rule named the server, so they are treated as if one did.
 * @param {Result} result
 * @param {Side} side
 */
function keyVariable({ upstreams, rule_upstreams: ofRule = SIDES }, side) {
  const originOf = (/** @type {Side} */ each) => upstreams?.[each].split("/", 3).join("/");
  if (originOf(side) !== originOf("new"))
    return ofRule.includes("old") ? "$RULE_OLD_UPSTREAM_KEY" : "$C2R_OLD_KEY";
  return ofRule.includes("new") ? "$RULE_UPSTREAM_KEY" : "${C2R_UPSTREAM_KEY:-$OPENAI_API_KEY}";
}

/** @param {RequestBody} body @param {Result} result @param {Side} side */
function curlCommand({ json, source }, result, side) {
  const url = result.upstreams?.[side] + (side === "old" ? "/chat/completions" : "/responses");
  const curl = [
    `curl --url ${shellQuoted(url)}`,
    `-H "Authorization: Bearer ${keyVariable(result, side)}"`,
    "-H 'Content-Type: application/json' --data-binary @-",
  ].join(" \\\n  ");
  if (source) return `${extractCommand(source)} |\n${curl}`;
  // The shell expands nothing in a quoted here-document, and one line of JSON cannot end it. A
  // terminal would act on the control characters that JSON allows, so those are escaped.
  const escaped = json.replace(
    /\p{Cc}/gu,
    (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
  );
  return `${curl} <<'JSON'\n${escaped}\nJSON\n`;
}

/** @param {string} name @param {string} text */
function download(name, text) {
  const link = element("a", "");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** @param {Result} result @param {Side} side @returns {Child[]} */
function takeAway(result, side) {
  const body = side === "old" ? result.request : result.translated;
  const title = element("h4", "", side === "old" ? "Chat Completions" : "Responses");
  if (!body) return [title, element("p", "quiet", "Nothing was sent there")];
  const name = `${result.place.replace(" ", "-").replaceAll(",", "")}-${side}.json`;
  const status = element("p", "quiet");
  status.role = "status";
  /** @param {string} label @param {() => string} text */
  const copyButton = (label, text) =>
    button(label, async () => {
      try {
        await navigator.clipboard.writeText(text());
        const done = element("span", "", "Copied.");
        status.replaceChildren(done);
        setTimeout(() => done.remove(), COPIED_SHOWN_MS);
      } catch {
        status.replaceChildren("The browser refused to copy. Copy it from here:");
        status.append(element("span", "text code selectable", text()));
      }
    });
  const { json, source } = body;
  const buttons = source
    ? [copyButton("Copy a command that saves it", () => `${extractCommand(source)} > ${name}`)]
    : [copyButton("Copy JSON", () => json), button("Download", () => download(name, json))];
  if (result.upstreams)
    buttons.push(copyButton("Copy as curl", () => curlCommand(body, result, side)));
  return [
    title,
    element("div", "actions", buttons),
    status,
    source &&
      element(
        "p",
        "quiet",
        `Shortened here. Run the command beside ${source.file}, which has the whole request.`,
      ),
    !result.abridged &&
      disclosure("sent", [source ? "Show it shortened" : "Show the JSON"], () =>
        element("div", "text code", formatJson(parseExactly(json))),
      ),
  ];
}
