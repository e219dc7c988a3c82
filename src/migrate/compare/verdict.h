/* The names that results.jsonl uses; see docs/results-format.md. */
#pragma once

#include "json/json.h"

#define RESULTS_NAME "results.jsonl"
#define REPORT_NAME "report.html"
#define SCOPE_NAME "run.json"        /* the size of the input, and the thresholds */
#define PENDING_NAME "pending.jsonl" /* replies to requests that have no verdict yet */

enum { RESULTS_VERSION = 2 };

enum side { SIDE_OLD, SIDE_NEW, SIDE_COUNT };

/* A call goes to one of three parties: the two sides, and the model that --judge names. */
enum { JUDGE = SIDE_COUNT, PARTY_COUNT };

/* Worst first. */
enum verdict {
    VERDICT_NEW_FAILS,
    VERDICT_DIFFERS,
    VERDICT_BOTH_FAIL,
    VERDICT_OLD_FAILS,
    VERDICT_NOT_MOVED,
    VERDICT_NOISE,
    VERDICT_SAME,
    VERDICT_SKIPPED,
    VERDICT_COUNT
};

/* In the order in which differences are listed: those of structure before those of wording. */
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
    CAUSE_MEANING,
    CAUSE_SIDE_EFFECTS,
    CAUSE_COUNT
};

/* Also names JUDGE. */
const char *side_name(size_t party);
const char *verdict_name(enum verdict verdict);
const char *cause_name(enum cause cause);

/* A result's verdict; VERDICT_COUNT if it is not a result of this version or an earlier one. */
enum verdict verdict_of(const json *result);
