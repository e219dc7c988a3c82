/* Decides from a request's replies either its verdict or how many more replies are needed. It does
 * no I/O and keeps no state, so a resumed run continues exactly where it stopped. */
#pragma once

#include "migrate/compare/diff.h"

/* The first round takes `first_round` new replies, and one more than that from the old endpoint. A
 * request that looks different gets up to four more rounds, by default 3, 7, 11 and 15 a side. */
enum { MAX_FIRST_ROUND = 20 };

struct judgement {
    size_t wanted[SIDE_COUNT]; /* the total of replies needed before judging again */
    enum verdict verdict;
    struct buf details; /* JSON members: differences, cause, unsettled and disagreement */
};

/* Returns true with a verdict and `details`, which the caller frees, or false with `wanted`. */
bool judge(const json *request, const struct samples *samples, size_t first_round,
           struct judgement *judgement);

/* The most replies that one request can take, both sides together. */
size_t judge_max_replies(size_t first_round);
