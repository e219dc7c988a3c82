/* The things that a reply has or has not, whose rates are compared over a run. */
#pragma once

#include "migrate/compare/features.h"

enum trait {
    TRAIT_ERROR,
    TRAIT_REFUSAL,
    TRAIT_EMPTY,
    TRAIT_TRUNCATED,
    TRAIT_INVALID_JSON,
    /* These three set a reply against two others of its request. */
    TRAIT_OTHER_FACTS,
    TRAIT_OTHER_LANGUAGE,
    TRAIT_OTHER_LENGTH,
    /* From here on, a fall is as much of a change as a rise. */
    TRAIT_TOOL_CALL,
    TRAIT_JSON,
    TRAIT_FORMAT, /* the first of one for each enum format */
    TRAIT_COUNT = TRAIT_FORMAT + FORMAT_COUNT
};

/* Whether only a rise in it is a change for the worse. */
static inline bool is_fault(enum trait trait) {
    return trait < TRAIT_TOOL_CALL;
}

const char *trait_name(enum trait trait);
const char *trait_label(enum trait trait);

/* What the run's checks need of one reply. */
struct profile {
    const json *reply;
    bool is_answer;           /* it succeeded, and by its own side's endpoint */
    unsigned traits;          /* a bit for each that does not depend on other replies */
    size_t length;            /* of all its texts, in words */
    const struct prose *text; /* the longest; never NULL */
};

struct profile profile_of(struct arena *arena, const json *request, const json *reply);

/* All the reply's traits, a bit for each. The order of the two others does not matter. */
unsigned traits_of(const struct profile *reply, const struct profile *one,
                   const struct profile *another, bool has_two_models);
