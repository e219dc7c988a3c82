/* Compares a file of requests. run_open() works out the cost, and run_execute() makes the calls. */
#pragma once

#include "base/map.h"
#include "migrate/compare/plan.h"

/* Why a run stopped early. If several apply, the last one listed is reported. */
enum run_stop { RUN_GOING, RUN_BUDGET_SPENT, RUN_INTERRUPTED, RUN_OUTAGE, RUN_BROKEN };

struct run {
    const struct run_options *options;
    struct results_store store;
    struct plan plan;
    struct scope scope; /* set by run_execute() */
    size_t assessed;    /* requests, including those assessed by earlier runs */
    size_t calls;
    enum run_stop stop;
    struct buf failure;     /* describes the latest failed call */
    struct buf old_failure; /* describes the latest failed call on the old side */
    size_t unsent;          /* requests whose old model is gone, and that have no recorded reply */
    struct buf why;         /* the cause of RUN_BROKEN */

    struct request_file *input;
    size_t unread;
    size_t outages; /* consecutive requests for which both sides were unavailable */
    struct arena arena;
    struct map *models; /* a struct model_record for each old model, and for the judge */
    struct runner runner;
    struct timer ticker;
    int64_t give_up_at;
};

/* Opens the folder and makes the plan. Call run_free() even if this fails. */
bool run_open(struct run *run, const struct run_options *options, struct buf *why);

/* Returns when every request is assessed, or earlier with `stop` set. After SIGINT or SIGTERM it
 * waits for the calls in flight, since they will be billed anyway; a second signal ends the wait.
 * Both signals stay blocked afterwards, so that they cannot interrupt the writing of the report. */
void run_execute(struct run *run);

void run_free(struct run *run);
