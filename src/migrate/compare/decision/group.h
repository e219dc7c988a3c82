/* The statistics of the requests that are decided together: all that one model rule covers, or all
 * that no rule covers. */
#pragma once

#include "migrate/compare/decision/interval.h"
#include "migrate/compare/decision/traits.h"
#include "migrate/compare/decision/vocabulary.h"
#include "migrate/compare/split.h"

enum { MEASURE_COUNT = 6 };

/* Which threshold says how far a measure may rise. LIMIT_LENGTH also says how far it may fall. */
enum limit { LIMIT_NONE, LIMIT_TOKENS, LIMIT_TIME, LIMIT_LENGTH };

/* A quantity that is measured for each reply. */
struct measure {
    const char *name;
    const char *label;
    const char *unit;  /* as in "takes 120 ms in all" */
    const char *usage; /* the member of a reply's `usage`; NULL for times and length */
    double scale;      /* values are multiplied by this and rounded for the histogram */
    enum limit limit;
};

extern const struct measure MEASURES[MEASURE_COUNT];

/* Negative if the reply has no such figure. */
double measure_of(const struct measure *measure, const struct profile *profile);

/* The running sums for a paired test of one figure, which each request has for both sides. */
struct paired {
    uint64_t requests;
    double sums[SIDE_COUNT];
    double gaps; /* the sum over requests of new minus old */
    double squared_gaps;
    struct examples examples[SIDE_COUNT]; /* requests in which that side is the higher */
};

/* The probability that `side` would lead by this much if the two sides were alike. */
double paired_p_value(const struct paired *paired, enum side side);

static inline double paired_mean(const struct paired *paired, enum side side) {
    return paired->requests ? paired->sums[side] / (double)paired->requests : 0;
}

struct rate {
    uint64_t having[SIDE_COUNT];
    struct odds odds;
    struct examples examples[SIDE_COUNT]; /* requests in which only that side has the trait */
};

/* A result, with the replies of its first round. The statistics ignore later rounds, which happen
 * only after a disagreement and would bias them. */
struct first_round {
    const json *result;
    struct example example;
    struct slice models[SIDE_COUNT];
    size_t counts[SIDE_COUNT];
    struct profile replies[SIDE_COUNT][MAX_SIDE_REPLIES];
};

/* Set the members up to `models` and leave the rest zero. Release `vocabulary` with
 * alloc_free(). */
struct group {
    const char *title; /* such as "gpt-4o* → gpt-5" */
    enum question question;
    bool is_renamed;
    const char *models[SIDE_COUNT]; /* from the group's first request */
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
    uint64_t free_text_misses;  /* requests in which both sides missed an expected free text */
    uint64_t judged;            /* requests that the judge was asked about */
    uint64_t unclear;           /* requests on which the judge gave no opinion */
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

/* The confidence interval of the difference in scores, for `count` requests whose scores are
 * distributed like this group's. Requests on which the judge gave no opinion, and free text that
 * both sides missed, could have gone either way, so they widen the interval. */
struct interval group_interval(const struct group *group, double count);

/* The number of requests whose verdict says something about the new side. */
uint64_t count_compared(const uint64_t verdicts[static VERDICT_COUNT]);
