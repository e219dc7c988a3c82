/* The things that a reply has or has not, whose rates are compared over a run. */
#pragma once

#include "migrate/compare/features.h"

enum trait {
    TRAIT_ERROR,
    TRAIT_REFUSAL,
    TRAIT_EMPTY,
    TRAIT_TRUNCATED,
    TRAIT_INVALID_JSON,
    /* These three set a reply against two others of its request, so they need one model. */
    TRAIT_ODD_ONE_OUT,
    TRAIT_UNRELATED,
    TRAIT_ODD_LENGTH,
    /* From here on, a fall is as much of a change as a rise. */
    TRAIT_TOOL_CALL,
    TRAIT_JSON,
    /* From here on, they are matters of style. */
    TRAIT_EMPHASIS,
    TRAIT_HEADING,
    TRAIT_LIST,
    TRAIT_CODE,
    TRAIT_TABLE,
    TRAIT_COUNT
};

/* Whether only a rise in it is a change for the worse. */
static inline bool is_fault(enum trait trait) {
    return trait < TRAIT_TOOL_CALL;
}

static inline bool is_oddity(enum trait trait) {
    return trait >= TRAIT_ODD_ONE_OUT && trait <= TRAIT_ODD_LENGTH;
}

struct trait_spec {
    const char *name;
    const char *label;
    const char *predicate; /* as in "3% of replies are empty" */
    const char *pattern;   /* that finds a style in a text */
};

extern const struct trait_spec TRAITS[TRAIT_COUNT];

/* What the run's checks need of one reply. */
struct profile {
    const json *reply;
    bool is_answer;           /* it succeeded, and by its own side's endpoint */
    bool has_prose;           /* some text of it is longer than a label */
    unsigned traits;          /* a bit for each that does not depend on other replies */
    size_t length;            /* of all its texts, in words */
    const struct prose *text; /* the longest; never NULL */
};

struct profile profile_of(struct arena *arena, const json *request, const json *reply);

/* The bits of the traits that set the reply against two others, whose order does not matter. */
unsigned oddities_of(const struct profile *reply, const struct profile *one,
                     const struct profile *another);
