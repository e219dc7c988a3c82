/* The first pass over the input of `compare`. It makes no calls, but counts the work, and checks
 * that the folder's earlier results are for these same requests. */
#pragma once

#include "migrate/compare/decision/scope.h"
#include "migrate/compare/results_store.h"
#include "migrate/input/requests.h"

struct run_options {
    const char *input; /* "-" for standard input */
    const char *out;
    const char *model;   /* for entries that name none; may be NULL */
    size_t limit;        /* how many requests to take from the start of the input; 0 for all */
    size_t token_budget; /* over all runs in the folder; 0 for no limit */
    size_t concurrency;
    size_t samples; /* `first_round`; see assess.h */
    bool retry_failed;
    bool sends_unknown_fields;
    struct grading grading;
    struct thresholds thresholds;
    const char *prices; /* may be NULL */
    int64_t grace;      /* how long calls in flight may take after a signal; 0 for no limit */
    struct pool_options pool;

    /* Fills in the specs for the old side, the new side and the judge. May edit `request`. */
    void (*make_specs)(void *context, struct chat_request *request,
                       struct request_spec specs[PARTY_COUNT]);
    /* Called for each entry of the input that is not a request. */
    void (*bad_line)(void *context, size_t line, const char *problem);
    /* Called several times a second while calls are being made. */
    void (*tick)(void *context);
    void *context;
};

struct plan {
    size_t entries;    /* all entries of the input, valid or not */
    size_t requests;   /* in the input, up to the limit */
    size_t assessed;   /* by earlier runs */
    size_t to_regrade; /* requests whose stored replies must be graded again */
    size_t to_skip;
    size_t with_answers;   /* requests with an expected answer */
    size_t without_source; /* requests with two models and no source of scores */
    size_t bad_lines;
    size_t beyond_limit; /* entries */
    bool uses_model;     /* some request uses the model from --model */
    size_t min_calls;
    size_t max_calls;
    size_t judge_calls; /* an upper bound, since equal replies need no judge */
};

/* Fills a zeroed plan. Returns the input, opened again for the second pass, or NULL on failure. */
struct request_file *plan_make(struct plan *plan, const struct run_options *options,
                               const struct results_store *store, struct buf *why);

/* Returns NULL, and sets `problem`, if the item is not a valid request. */
struct comparison *comparison_for_item(const struct run_options *options,
                                       const struct request_item *item, struct api_error *problem);
