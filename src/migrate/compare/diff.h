/* The features in which a request's replies are not all equal. */
#pragma once

#include "migrate/compare/features.h"
#include "migrate/compare/permutation.h"

/* Replies in the form that results.jsonl gives them; at most MAX_REPLIES in all. */
struct samples {
    VEC(const json *) of[SIDE_COUNT];
};

/* Both arrays have an item for each of `count` features, in the order of enum cause. The features
 * that are single words come last, from `first_word` on. */
struct diff {
    struct arena arena;
    size_t count;
    size_t first_word;
    struct varied *varied;
    struct distances *distances;
};

/* Borrows the request and the replies. Free the diff's arena when done. */
void diff_find(struct diff *diff, const json *request, const struct samples *samples);

/* Runs permutation_test() and returns its p-value. A confirmed word confirms the text it is in. */
double diff_test(struct diff *diff);

/* Writes a result's `differences`, and returns the cause of the first; CAUSE_COUNT if none. */
enum cause diff_put(const struct diff *diff, struct buf *out);
