/* Traits: yes-or-no properties of a reply, whose rates are compared over a run. */
#pragma once

#include "migrate/compare/features.h"

enum trait {
    TRAIT_ERROR,
    TRAIT_REFUSAL,
    TRAIT_EMPTY,
    TRAIT_TRUNCATED,
    TRAIT_INVALID_JSON,
    /* These three compare a reply with two other replies to the same request, so they apply only if
     * both sides use the same model. */
    TRAIT_ODD_ONE_OUT,
    TRAIT_UNRELATED,
    TRAIT_ODD_LENGTH,
    /* For the traits below, a fall counts as a change just as a rise does. */
    TRAIT_TOOL_CALL,
    TRAIT_JSON,
    /* The traits below are matters of style. */
    TRAIT_EMPHASIS,
    TRAIT_HEADING,
    TRAIT_LIST,
    TRAIT_CODE,
    TRAIT_TABLE,
    TRAIT_COUNT
};

/* Whether the trait is a fault, so that only a rise counts against the new side. */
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
    const char *pattern;   /* a regular expression that detects the style; NULL for other traits */
};

extern const struct trait_spec TRAITS[TRAIT_COUNT];

/* The facts about one reply that the run's checks use. */
struct profile {
    const json *reply;
    bool is_answer;           /* the reply succeeded, without falling back to Chat */
    bool has_prose;           /* one of its texts is longer than a label */
    unsigned traits;          /* a bit for each trait that does not depend on other replies */
    size_t length;            /* of all its texts, in words */
    const struct prose *text; /* its longest text; never NULL */
};

struct profile profile_of(struct arena *arena, const json *request, const json *reply);

/* A bit for each trait in which `reply` stands out from the other two replies, whose order does not
 * matter. */
unsigned oddities_of(const struct profile *reply, const struct profile *one,
                     const struct profile *another);
