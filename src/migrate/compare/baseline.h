/* Estimates how much a run's replies vary by chance. The estimate decides which differences in a
 * request's first round are worth more calls.
 *
 * A term splits the sides if all of one side's replies have it and none of the other's do. In
 * freely worded text, some term always does so by chance. To tell such noise from a real change,
 * terms are put into classes: by their kind, by how steadily they appeared in earlier requests, and
 * by the side that has them. A term that splits the sides gets more calls if terms of its class
 * seldom do so. A word that one side inserts between two others always gets more calls, because
 * that is how most languages negate. */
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
    uint64_t replies[SIDE_COUNT]; /* counting first rounds only */
    uint64_t troubled[SIDE_COUNT];
    double splits[TERM_CLASSES]; /* how often each class has split the sides; decays with age */
    double weight;               /* the number of requests, decayed in the same way */
    struct history {
        uint32_t check;  /* the bits of the term's key that did not choose its slot */
        uint16_t steady; /* requests in which every reply had the term */
        uint16_t loose;  /* requests in which only some replies had the term */
    } histories[HISTORY_SLOTS];
};

enum { MAX_SUSPECTS = 64 };

/* The terms that split the sides in a request's first round, and were judged worth more calls. */
struct suspects {
    size_t count;
    struct suspect {
        uint64_t key;
        size_t which; /* the term's class */
    } items[MAX_SUSPECTS];
};

/* Chooses the suspects in a request's first round, and then adds that round to the baseline. */
void baseline_meet(struct baseline *baseline, const struct diff *diff, struct suspects *suspects);

/* NULL if the term is not a suspect. */
const struct suspect *suspects_find(const struct suspects *suspects,
                                    const struct varied_term *term);

/* Records that the suspect was a real difference. This resets its class's count of splits, so that
 * a change that affects many requests is not mistaken for noise. */
void baseline_confirm(struct baseline *baseline, const struct suspect *suspect);
