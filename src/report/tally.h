/* What a whole run comes to, fed one line of results.jsonl at a time, in constant memory. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

enum { RESULTS_VERSION = 1 };

/* Worst first. */
enum verdict {
    VERDICT_NEW_FAILS,
    VERDICT_DIFFERS,
    VERDICT_BOTH_FAIL,
    VERDICT_OLD_FAILS,
    VERDICT_NOISE,
    VERDICT_SAME,
    VERDICT_SKIPPED,
    VERDICT_COUNT
};

/* Structure before prose. */
enum cause {
    CAUSE_STATUS,
    CAUSE_CHOICES,
    CAUSE_REFUSAL,
    CAUSE_TOOL_NAME,
    CAUSE_FINISH_REASON,
    CAUSE_JSON_SYNTAX,
    CAUSE_JSON_SCHEMA,
    CAUSE_TOOL_ARGUMENTS,
    CAUSE_JSON_VALUE,
    CAUSE_TEXT,
    CAUSE_SIDE_EFFECTS,
    CAUSE_COUNT
};

const char *verdict_name(enum verdict verdict);
const char *cause_name(enum cause cause);

/* A result's verdict; VERDICT_COUNT if it is not a result of this version. */
enum verdict verdict_of(const json *result);

struct tally;

struct tally *tally_new(void);
void tally_free(struct tally *tally);

/* Counts a parsed line. Returns false, and counts nothing, if it is not a result of this version.
 */
bool tally_add(struct tally *tally, const json *result);

uint64_t tally_count(const struct tally *tally, enum verdict verdict);

/* Requests that tell something about the new endpoint: same, noise, differs and new-fails. */
uint64_t tally_compared(const struct tally *tally);

/* Puts this object:
 *
 *   {"answer":"…", "safe":true|false|null, "requests":9, "unsettled":0, "calls":36, "tokens":812,
 *    "verdicts":{"new-fails":0,…},                          all seven, worst first
 *    "causes":[{"verdict":"differs","cause":"text","count":1},…],        none with a count of 0
 *    "drift":{"requests":9,"old_old":0.1,"new_old":0.2,"p":0.16,"exceeds":false,"answer":"…"},
 *    "measures":[{"name":"total_ms","label":"Total time (ms)",
 *                 "old":{"n":9,"p50":1.5,"p90":2,"p99":2},"new":{…}},…]}
 *
 * `safe` is null if nothing was compared. The measures are prompt_tokens, completion_tokens,
 * cached_tokens, first_token_ms and total_ms, from the first reply of each side where both
 * succeeded, to four significant digits. Percentiles are null where `n` is 0. */
void tally_put(const struct tally *tally, struct buf *out, const char *key);

/* Appends the same as a few lines for a terminal. They hold no text from the results. */
void tally_print(const struct tally *tally, struct buf *out);
