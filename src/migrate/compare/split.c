#include "migrate/compare/split.h"

#include <math.h>

static const double EPSILON = 1e-9;

double split_gap(const struct split *split, const size_t replies[static SIDE_COUNT]) {
    return (double)split_count(split, SIDE_NEW) / (double)replies[SIDE_NEW] -
           (double)split_count(split, SIDE_OLD) / (double)replies[SIDE_OLD];
}

static double ways_to_choose(size_t from, size_t chosen) {
    double ways = chosen <= from;
    for (size_t at = 0; ways > 0 && at < chosen; at++)
        ways *= (double)(from - at) / (double)(at + 1);
    return ways;
}

/* Sets p_values[k] to Fisher's two-sided p-value for a split of `size` replies, k of them new. */
static void fill_p_values(double *p_values, size_t size, const size_t *replies) {
    double chances[MAX_SIDE_REPLIES + 1] = {0};
    double all = ways_to_choose(replies[SIDE_OLD] + replies[SIDE_NEW], size);
    for (size_t new = 0; new <= MIN(size, replies[SIDE_NEW]); new ++)
        chances[new] = ways_to_choose(replies[SIDE_NEW], new) *
                       ways_to_choose(replies[SIDE_OLD], size - new) / all;
    for (size_t new = 0; new <= replies[SIDE_NEW]; new ++)
        for (size_t other = 0; other <= replies[SIDE_NEW]; other++)
            p_values[new] += chances[other] <= chances[new] * (1 + EPSILON) ? chances[other] : 0;
}

static size_t size_of(const struct split *split) {
    return split_count(split, SIDE_OLD) + split_count(split, SIDE_NEW);
}

/* A split and its complement are the same test. This returns whichever of the two contains the
 * first old reply. */
static uint64_t beside_first(const struct split *split, enum side side, const size_t *replies) {
    uint64_t all = (UINT64_C(1) << replies[side]) - 1;
    return split->members[SIDE_OLD] & 1 ? split->members[side] : split->members[side] ^ all;
}

static int by_members(const void *a, const void *b, void *replies) {
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        uint64_t left = beside_first(*(struct split *const *)a, side, replies);
        uint64_t right = beside_first(*(struct split *const *)b, side, replies);
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

struct tests {
    size_t of_size[MAX_REPLIES + 1]; /* distinct splits */
    double p_values[MAX_REPLIES + 1][MAX_SIDE_REPLIES + 1];
    double corrected[MAX_REPLIES + 1][MAX_SIDE_REPLIES + 1]; /* 0 until first used */
};

static double correct(const struct tests *tests, double p_value, size_t new_replies) {
    double sum = 0;
    for (size_t size = 0; size <= MAX_REPLIES; size++) {
        double chance = 0; /* the chance that a split of this size gets so low a p-value */
        for (size_t new = 0; tests->of_size[size] && new <= new_replies; new ++)
            if (tests->p_values[size][new] <= p_value * (1 + EPSILON))
                chance = fmax(chance, tests->p_values[size][new]);
        sum += chance * (double)tests->of_size[size];
    }
    return fmin(fmax(sum, p_value), 1);
}

void splits_test(struct split **splits, size_t count, const size_t replies[static SIDE_COUNT]) {
    if (!count)
        return;
    struct tests *tests = NEW(struct tests);
    size_t sizes[SIDE_COUNT] = {replies[SIDE_OLD], replies[SIDE_NEW]};
    qsort_r(splits, count, sizeof(struct split *), by_members, sizes);
    for (size_t at = 0; at < count; at++)
        if (!at || by_members(&splits[at - 1], &splits[at], sizes))
            tests->of_size[size_of(splits[at])]++;
    for (size_t size = 0; size <= sizes[SIDE_OLD] + sizes[SIDE_NEW]; size++)
        fill_p_values(tests->p_values[size], size, replies);
    for (size_t at = 0; at < count; at++) {
        size_t size = size_of(splits[at]);
        size_t new = split_count(splits[at], SIDE_NEW);
        if (tests->corrected[size][new] == 0)
            tests->corrected[size][new] =
                correct(tests, tests->p_values[size][new], sizes[SIDE_NEW]);
        splits[at]->p_value = tests->corrected[size][new];
    }
    alloc_free(tests);
}
