/* From a request's replies to its verdict, or to a wish for more replies. No I/O and no state, so
 * a resumed run goes on just where it stopped. */
#pragma once

#include "migrate/compare/contrast.h"

/* The first round takes `first_round` new replies and one more old one. A suspect request gets up
 * to four further rounds, which by default end at 3, 7, 11 and 15 replies a side. */
enum { MAX_FIRST_ROUND = 20 };

struct judgement {
    size_t wanted[SIDE_COUNT]; /* how many replies to come back with */
    enum verdict verdict;
    struct buf findings; /* the result's members `cause`, `differences`, `unsettled` and
                            `disagreement` */
};

/* Returns true with a verdict and findings, which the caller frees, or false with `wanted`. */
bool judge(const json *request, const struct samples *samples, size_t first_round,
           struct judgement *judgement);

/* The most replies, of both sides, that one request takes. */
size_t judge_most_replies(size_t first_round);
