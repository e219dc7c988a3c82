/* A file of requests, compared: planned first, so that its price is known, and then carried out. */
#pragma once

#include "migrate/compare/ledger.h"
#include "migrate/input/requests.h"

struct run_options {
    const char *input; /* "-" for standard input */
    const char *out;
    size_t limit;        /* the first so many requests; 0 for all */
    size_t token_budget; /* over all runs in the folder; 0 for none */
    size_t concurrency;
    size_t samples; /* see `first_round` in judge.h */
    bool retry_failed;
    int64_t grace; /* how long calls in flight may take after a signal; 0 for no limit */
    struct pool_options pool;

    /* Sets up both errands of a request, which it may edit. */
    void (*route)(void *context, struct chat_request *request, struct errand errands[SIDE_COUNT]);
    /* An entry of the input that is no request. */
    void (*bad_line)(void *context, size_t line, const char *problem);
    /* Several times a second while calls are made. */
    void (*tick)(void *context);
    void *context;
};

enum run_stop { RUN_GOING, RUN_BUDGET_SPENT, RUN_INTERRUPTED, RUN_OUTAGE, RUN_BROKEN };

struct run {
    const struct run_options *options;
    struct ledger ledger;

    /* The plan. */
    size_t requests; /* in the input, within the limit */
    size_t bad_lines;
    size_t to_skip;
    size_t fewest_calls;
    size_t most_calls;

    /* How it goes. */
    size_t judged; /* of the requests, by earlier runs too */
    size_t calls;
    enum run_stop stop;
    struct buf failure; /* what went wrong in the latest call that failed */
    struct buf error;   /* why run_plan() failed, or the run is broken */

    struct request_file *input;
    size_t unread;
    size_t outages; /* requests in a row for which neither side could be reached */
    struct bench bench;
    struct timer ticker;
    int64_t give_up_at;
};

/* Opens the folder and reads the input through, making no call. Either way, free the run. */
bool run_plan(struct run *run, const struct run_options *options);

/* Returns when all is judged, or with `stop` saying why not. After SIGINT or SIGTERM it waits for
 * the calls in flight, which are paid for; a second signal ends that. Both stay blocked
 * afterwards, so that the report is written whole. */
void run_execute(struct run *run);

void run_free(struct run *run);
