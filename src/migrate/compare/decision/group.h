/* The statistics of the requests that are decided together: those of one model rule, or of none. */
#pragma once

#include "migrate/compare/decision/interval.h"
#include "migrate/compare/decision/traits.h"
#include "migrate/compare/decision/vocabulary.h"
#include "migrate/compare/split.h"

enum { MEASURE_COUNT = 6 };

/* The threshold that a measure's rise is held to. A length may not fall by it either. */
enum limit { LIMIT_NONE, LIMIT_TOKENS, LIMIT_TIME, LIMIT_LENGTH };

/* A figure of each reply. */
struct measure {
    const char *name;
    const char *label;
    const char *unit;  /* as in "takes 120 ms in all" */
    const char *usage; /* its name in the reply's `usage`; NULL if it is not there */
    double scale;      /* it is multiplied by this and rounded before it is counted */
    enum limit limit;
};

extern const struct measure MEASURES[MEASURE_COUNT];

/* Negative if the reply has no such figure. */
double measure_of(const struct measure *measure, const struct profile *profile);

/* For a paired test of a figure that each request has for both sides. */
struct paired {
    uint64_t requests;
    double sums[SIDE_COUNT];
    double gaps; /* the sum of how far the new side is above the old one */
    double squared_gaps;
    struct examples examples[SIDE_COUNT]; /* where that side is above the other */
};

/* The chance that this side would be so far above the other, if they were alike. */
double paired_p_value(const struct paired *paired, enum side side);

static inline double paired_mean(const struct paired *paired, enum side side) {
    return paired->requests ? paired->sums[side] / (double)paired->requests : 0;
}

struct rate {
    uint64_t having[SIDE_COUNT];
    struct odds odds;
    struct examples examples[SIDE_COUNT]; /* where it is on that side only */
};

/* A result, with its replies as the statistics need them. Later rounds follow only a disagreement,
 * and would bias the statistics, so these are the first round alone. */
struct first_round {
    const json *result;
    struct example example;
    struct slice models[SIDE_COUNT];
    size_t counts[SIDE_COUNT];
    struct profile replies[SIDE_COUNT][MAX_SIDE_REPLIES];
};

/* Set the members up to `models` in a zeroed one. Release `vocabulary` with alloc_free(). */
struct group {
    const char *rule;  /* its pattern; empty if there is none */
    const char *title; /* such as "gpt-4o* → gpt-5" */
    enum question question;
    bool is_renamed;
    const char *models[SIDE_COUNT]; /* of its first request */
    bool has_other_models;

    uint64_t requests;
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t unsettled;
    uint64_t recorded; /* requests whose old reply came from a capture */
    uint64_t ungraded; /* requests that needed a source of scores, and had none */
    struct examples flagged;
    struct examples ungraded_examples;

    enum score_source source;
    struct paired scores;
    struct differences score_differences;
    uint64_t ahead[SIDE_COUNT]; /* requests in which that side scored higher */
    uint64_t judged;            /* requests that the judge was asked about */
    uint64_t unclear;           /* and gave no opinion on */
    uint64_t inconsistent;
    struct examples misjudged;

    uint64_t replies[SIDE_COUNT];
    uint64_t attempts[SIDE_COUNT];
    uint64_t failed_attempts[SIDE_COUNT];
    struct rate rates[TRAIT_COUNT];
    struct paired drift; /* of the results' `disagreement` */
    struct paired ratios[MEASURE_COUNT];
    struct paired costs;
    struct vocabulary *vocabulary; /* NULL until a request has three replies from one model */
};

void group_add(struct group *group, const struct first_round *round, const char *prices);

/* The interval of the scores' difference, if `count` requests were scored as the group's are. The
 * requests that the judge gave no opinion on could have gone either way, and widen it. */
struct interval group_interval(const struct group *group, double count);

/* Requests that tell something about the new side. */
uint64_t count_compared(const uint64_t verdicts[static VERDICT_COUNT]);
