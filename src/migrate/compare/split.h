/* An exact test of whether the old and the new replies differ by more than chance.
 *
 * Every way in which replies can differ is expressed as a split: the replies that have some value
 * or term, against those that do not. If both sides draw from one distribution, the labels "old"
 * and "new" are arbitrary, and Fisher's exact test gives the probability that a split matches the
 * labels this closely. Testing many splits would cause more false alarms, so the probability is
 * summed over every split that is large enough to have matched equally closely (Tarone's
 * correction). */
#pragma once

#include "migrate/compare/verdict.h"

enum { MAX_SIDE_REPLIES = 36, MAX_REPLIES = SIDE_COUNT * MAX_SIDE_REPLIES };

/* A subset of the replies. The members must be chosen without regard to their sides. */
struct split {
    uint64_t members[SIDE_COUNT]; /* a bit for each reply */
    double p_value;               /* corrected; set by splits_test() */
};

static inline size_t split_count(const struct split *split, enum side side) {
    return (size_t)__builtin_popcountll(split->members[side]);
}

/* The share of new replies in the split, minus the share of old replies in it: from -1 to 1. */
double split_gap(const struct split *split, const size_t replies[static SIDE_COUNT]);

/* Sets each split's `p_value`. Reorders the array. */
void splits_test(struct split **splits, size_t count, const size_t replies[static SIDE_COUNT]);
