/* Decides from a request's replies either the verdict, or how many more replies are needed. This
 * code does no I/O, and needs only the replies to resume an earlier run. */
#pragma once

#include "migrate/compare/baseline.h"

/* The first round takes `first_round` new replies, and one more than that from the old endpoint. A
 * request that looks different gets more rounds, by default up to 15 replies a side. If scores
 * decide, there is only one round, of `first_round` replies a side. */
enum { MAX_FIRST_ROUND = 20 };

/* The state that one run's assessments share. Set the first two members and leave the rest zero. */
struct assessor {
    size_t first_round;
    size_t requests; /* in the whole run, or 0 if unknown; a larger run needs stronger evidence */
    struct baseline baseline;
};

/* Start with `{0}`, and pass the same struct to assess() until there is a verdict. */
struct assessment {
    size_t wanted[SIDE_COUNT]; /* the total of replies needed before the next assessment */
    enum verdict verdict;
    struct buf details; /* JSON members: differences, cause, unsettled and disagreement */
    bool has_first_round;
    struct suspects suspects;
};

/* Returns true with `verdict` and `details` set (the caller frees `details`), or false with
 * `wanted` set. A verdict of VERDICT_UNGRADED may later be replaced from the scores. */
bool assess(struct assessor *assessor, const json *request, const struct samples *samples,
            struct assessment *assessment);

/* The most replies that one request can take, both sides together. */
size_t assess_max_replies(size_t first_round);
