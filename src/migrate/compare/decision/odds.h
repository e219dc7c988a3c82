/* A paired test, over a run, of whether something shows more often in new replies than in old ones.
 *
 * Replies are taken in sets from one request: one new reply, and one or two old ones. If the
 * sides are alike, then whatever shows in only some replies of a set is as likely to be in the
 * new one as in any other. So requests that differ among themselves cannot cause a false alarm. */
#pragma once

#include "migrate/compare/verdict.h"

/* `{0}` is empty. */
struct odds {
    uint32_t sets[3]; /* in which a third, a half and two thirds of the replies had it */
    uint32_t in_new;  /* of those sets */
};

/* Adds a set of `size` replies, of which `having` had it. */
void odds_add(struct odds *odds, size_t size, size_t having, bool is_in_new);

/* An upper bound (Chernoff's) on the chance that it would lean so far towards that side. */
double odds_p_value(const struct odds *odds, enum side side);

/* The smallest p-value that so many sets could have given. */
double odds_least_p_value(const struct odds *odds);
