/* Tells asides, such as "no need to reply", from negations that state a fact.
 *
 * A fact is in every reply that one side gives to a request, in some wording. So a negation is an
 * aside if it turns up where another reply of that side negates nothing at all. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { ASIDE_SLOTS = 4096 };

/* `{0}` knows none. A negation is known by a hash of it and its neighbours. */
struct asides {
    struct sightings {
        uint64_t negation;
        uint32_t all;
        uint32_t as_aside;
    } slots[ASIDE_SLOTS];
};

static inline void asides_learn(struct asides *asides, uint64_t negation, bool is_aside) {
    struct sightings *slot = &asides->slots[negation % ASIDE_SLOTS];
    if (slot->negation != negation)
        *slot = (struct sightings){.negation = negation};
    slot->all++;
    slot->as_aside += is_aside;
}

/* A model may waver over a fact in a few requests, which must not hide that fact in the others. */
static inline bool asides_include(const struct asides *asides, uint64_t negation) {
    const struct sightings *slot = &asides->slots[negation % ASIDE_SLOTS];
    return slot->negation == negation && slot->as_aside > 0 && slot->as_aside >= slot->all / 10;
}
