/* Tries each feature on one model, through the bridge. */
#pragma once

#include "migrate/probe/shutdown.h"
#include "migrate/probe/verdict.h"

/* Upper bounds on what a run will spend. */
struct probe_plan {
    struct policy policy;
    size_t max_replies;
    size_t max_tokens; /* output tokens; 0 (no bound) if a rule drops token limits */
};

/* Set the first three members and leave the rest zero. */
struct probe {
    struct probe_options options;
    struct text_list skipped;                             /* names of features */
    void (*on_result)(const struct probe_result *result); /* may be NULL */

    struct probe_plan plan;
    VEC(struct probe_result) results;
    size_t counts[PROBE_VERDICTS];
    struct probe_spending spending;
    struct shutdowns shutdowns;
};

/* Fills in the plan. Returns false if `skipped` has a name that cannot be skipped. */
bool probe_prepare(struct probe *probe, struct buf *why);

/* Returns false if the run had to stop early, such as for a bad key, model or URL. */
bool probe_run(struct probe *probe, struct buf *why);

void probe_free(struct probe *probe);
