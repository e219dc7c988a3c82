/* Decides from a request's replies either its verdict or how many more replies are needed. It does
 * no I/O, and needs nothing but the replies to go on where an earlier run stopped. */
#pragma once

#include "migrate/compare/baseline.h"

/* The first round takes `first_round` new replies, and one more than that from the old endpoint. A
 * request that looks different gets more rounds, by default up to 15 replies a side. If scores are
 * to decide, `first_round` replies a side are all. */
enum { MAX_FIRST_ROUND = 20 };

/* What the assessments of one run share. Set the first members in a zeroed one. */
struct assessor {
    size_t first_round;
    size_t requests; /* in the whole run; 0 if that is not known. More need stronger evidence */
    struct baseline baseline;
};

/* Start with `{0}`, and pass the same one until there is a verdict. */
struct assessment {
    size_t wanted[SIDE_COUNT]; /* the total of replies needed before the next assessment */
    enum verdict verdict;
    struct buf details; /* JSON members: differences, cause, unsettled and disagreement */
    bool has_first_round;
    struct suspects suspects;
};

/* Returns true with a verdict and `details`, which the caller frees, or false with `wanted`. The
 * verdict VERDICT_UNGRADED stands until scores replace it. */
bool assess(struct assessor *assessor, const json *request, const struct samples *samples,
            struct assessment *assessment);

/* The most replies that one request can take, both sides together. */
size_t assess_max_replies(size_t first_round);
