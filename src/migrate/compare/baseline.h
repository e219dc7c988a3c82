/* What a run has learned so far about its own noise. It decides which first-round differences are
 * worth more calls.
 *
 * In freely worded text, some term is always in both old replies and not in the new one. So terms
 * are put in classes by their kind, by how steady they have been in earlier requests, and by the
 * side that has them. A class that seldom splits the sides is followed up whenever it does. So is
 * a word that one side slips in between two others, which is how most languages negate. */
#pragma once

#include "migrate/compare/diff.h"

enum {
    HISTORY_SLOTS = 1 << 16,
    STEADINESS_LEVELS = 5,
    TERM_CLASSES = TERM_KIND_COUNT * STEADINESS_LEVELS * SIDE_COUNT
};

/* A zeroed baseline is empty. It takes half a megabyte. */
struct baseline {
    uint64_t requests;
    uint64_t replies[SIDE_COUNT]; /* of first rounds */
    uint64_t troubled[SIDE_COUNT];
    double splits[TERM_CLASSES]; /* with less weight for earlier requests */
    double weight;               /* the number of requests, weighted in the same way */
    struct history {
        uint32_t check;  /* the bits of the term's key that did not choose its slot */
        uint16_t steady; /* requests in which every reply had the term */
        uint16_t loose;  /* and in which only some had */
    } histories[HISTORY_SLOTS];
};

enum { MAX_SUSPECTS = 64 };

/* Terms that split the sides in a request's first round, and are being followed up. */
struct suspects {
    size_t count;
    struct suspect {
        uint64_t key;
        size_t which; /* its class */
    } items[MAX_SUSPECTS];
};

/* Chooses the suspects of a request's first round, and then learns from it. */
void baseline_meet(struct baseline *baseline, const struct diff *diff, struct suspects *suspects);

/* NULL if the term is not among them. */
const struct suspect *suspects_find(const struct suspects *suspects,
                                    const struct varied_term *term);

/* The suspect was a real difference, so its class is worth following, however often it splits. */
void baseline_confirm(struct baseline *baseline, const struct suspect *suspect);
