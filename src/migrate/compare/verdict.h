/* The names that results.jsonl uses; see docs/results-format.md. */
#pragma once

#include "json/json.h"

#define RESULTS_NAME "results.jsonl"
#define REPORT_NAME "report.html"
#define SCOPE_NAME "run.json"        /* the size of the input, and the thresholds */
#define PENDING_NAME "pending.jsonl" /* replies to requests that have no verdict yet */

enum { RESULTS_VERSION = 3 };

enum side { SIDE_OLD, SIDE_NEW, SIDE_COUNT };

/* A call goes to one of three parties: the two sides, and the model that --judge names. */
enum { JUDGE = SIDE_COUNT, PARTY_COUNT };

/* With the same model on both sides, replies should be the same. With two models, or with an old
 * reply that comes from a capture, the most that can be shown is that the new replies are no
 * worse. */
enum question { QUESTION_SAME, QUESTION_NO_WORSE };

/* Where a request's scores come from. */
enum score_source { SOURCE_NONE, SOURCE_EXPECTED, SOURCE_GRADER, SOURCE_JUDGE, SOURCE_COUNT };

/* Worst first. */
enum verdict {
    VERDICT_NEW_FAILS,
    VERDICT_DIFFERS,
    VERDICT_WORSE,
    VERDICT_BOTH_FAIL,
    VERDICT_OLD_FAILS,
    VERDICT_NOT_MOVED,
    VERDICT_UNGRADED,
    VERDICT_NOISE,
    VERDICT_TIE,
    VERDICT_SAME,
    VERDICT_BETTER,
    VERDICT_SKIPPED,
    VERDICT_COUNT
};

/* The respect in which two replies differ. Differences are listed in this order, which puts
 * structure before wording. */
enum cause {
    CAUSE_STATUS,
    CAUSE_ROUTE,
    CAUSE_CHOICES,
    CAUSE_REFUSAL,
    CAUSE_TOOL_NAME,
    CAUSE_FINISH_REASON,
    CAUSE_JSON_SYNTAX,
    CAUSE_JSON_SCHEMA,
    CAUSE_TOOL_ARGUMENTS,
    CAUSE_JSON_VALUE,
    CAUSE_TEXT,
    CAUSE_MEANING, /* only in results of version 2 */
    CAUSE_SIDE_EFFECTS,
    CAUSE_COUNT
};

/* The name of a party: "old", "new" or "judge". */
const char *side_name(size_t party);
const char *verdict_name(enum verdict verdict);
const char *verdict_meaning(enum verdict verdict);
const char *cause_name(enum cause cause);
const char *question_name(enum question question);
const char *source_name(enum score_source source); /* NULL for SOURCE_NONE */

/* Whether a request with this verdict tells something about the new side. */
static inline bool is_compared(enum verdict verdict) {
    return verdict <= VERDICT_WORSE || (verdict >= VERDICT_UNGRADED && verdict <= VERDICT_BETTER);
}

/* Reads a member as a count; 0 if it is missing or negative. */
static inline uint64_t count_in(const json *object, const char *key) {
    int64_t count = json_int(json_get(object, key), 0);
    return count > 0 ? (uint64_t)count : 0;
}

/* These write and read a JSON member that holds a hash in hexadecimal. A missing hash reads as
 * 0. */
void put_hash(struct buf *out, const char *key, uint64_t hash);
uint64_t hash_in(const json *object, const char *key);

/* The source of a result's scores. */
enum score_source source_of(const json *result);

/* A result's verdict; VERDICT_COUNT if it is not a result of this version or an earlier one. */
enum verdict verdict_of(const json *result);
