/* Looks at a request's replies so far, and either gives a verdict or asks for more replies. It does
 * no I/O. An interrupted assessment can be resumed from the stored replies alone. */
#pragma once

#include "migrate/compare/baseline.h"

/* The largest allowed `first_round` (--samples). Replies are fetched in rounds. If `first_round` is
 * N, the first round gets N new replies and N + 1 old ones. While the sides look different, later
 * rounds add replies, up to N + 14 for each side. If two models are being scored, there is only one
 * round, with N replies from each side. */
enum { MAX_FIRST_ROUND = 20 };

/* The state that one run's assessments share. Set the first two members and leave the rest zero. */
struct assessor {
    size_t first_round;
    size_t requests; /* in the whole run, or 0 if unknown; a larger run needs stronger evidence */
    struct baseline baseline;
};

/* Start with `{0}`, and pass the same struct to assess() until there is a verdict. */
struct assessment {
    size_t wanted[SIDE_COUNT]; /* the number of replies that each side must reach */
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
