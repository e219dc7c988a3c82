/* Whether two groups of replies lie further apart than chance would put them.
 *
 * If both endpoints draw from one distribution, it is arbitrary which replies are called old and
 * which new. So the replies are dealt into two groups again, many times over, and an aspect counts
 * only if hardly any deal separates the groups as well in any aspect at all. That holds the rate
 * of false alarms, however many noisy aspects there are and however they are distributed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_REPLIES = 72 };

/* The distances, in one aspect, between each two of `count` replies. The old ones come first. */
struct distances {
    size_t count;
    size_t old_count;
    float *between; /* count rows of count */
};

/* Mean distances. With one new reply, `new_new` is `old_old`. */
struct spread {
    double old_old;
    double new_new;
    double new_old;
};

/* Among the first `olds` old replies (at least 2) and the first `news` new ones. */
struct spread spread_of(const struct distances *distances, size_t olds, size_t news);

/* Says for each aspect whether it is `confirmed`, and returns the share of deals that do as well
 * as the best of them. Each side has at least two replies. The same input gives the same answer. */
double evidence_weigh(const struct distances *aspects, size_t count, bool *confirmed);
