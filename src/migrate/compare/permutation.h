/* A max-statistic permutation test (Westfall and Young) of whether the old and the new replies
 * differ by more than chance.
 *
 * If both endpoints draw from one distribution, the labels "old" and "new" are arbitrary. So the
 * labels are shuffled many times, and a feature is confirmed only if almost no shuffle separates
 * the two groups as well in any feature. Using the maximum over all features keeps the rate of
 * false alarms fixed, however many noisy features there are. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_REPLIES = 72 };

/* One feature's distance between every pair of `count` replies. The old replies come first. */
struct distances {
    size_t count;
    size_t old_count;
    float *between; /* a matrix of count by count */
    bool confirmed; /* the test found that the sides differ in this feature */
};

/* With only one new reply, `new_new` is set to `old_old`. */
struct mean_distances {
    double old_old;
    double new_new;
    double new_old;
};

/* Uses only the first `old_count` old replies (at least 2) and the first `new_count` new ones. */
struct mean_distances mean_distances_of(const struct distances *distances, size_t old_count,
                                        size_t new_count);

/* Sets each feature's `confirmed`, and returns the smallest p-value. Each side must have at least
 * two replies. The shuffles are seeded, so the same input gives the same answer. */
double permutation_test(struct distances *features, size_t count);
