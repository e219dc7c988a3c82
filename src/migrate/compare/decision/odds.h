/* A paired test, over a run, of whether a trait or word appears more often in new replies than in
 * old ones.
 *
 * Replies are taken in sets from one request: one new reply, and one or two old ones. If the sides
 * are alike, a trait that only some replies of a set have is as likely to be in the new reply as in
 * any other. Replies are compared only within a set, so differences between requests cannot cause a
 * false alarm. */
#pragma once

#include "migrate/compare/verdict.h"

/* `{0}` is empty. */
struct odds {
    uint32_t sets[3]; /* sets in which a third, a half or two thirds of the replies had the trait */
    uint32_t in_new;  /* how many of those sets had the trait in the new reply */
};

/* Adds a set of `size` replies, of which `having` have the trait. */
void odds_add(struct odds *odds, size_t size, size_t having, bool is_in_new);

/* A Chernoff bound on the probability that the trait would favour `side` this much by chance. */
double odds_p_value(const struct odds *odds, enum side side);

/* The p-value if every set had favoured the same side: the smallest that these sets could give. */
double odds_least_p_value(const struct odds *odds);
