/* The statistics of a whole run, fed one line of results.jsonl at a time, in constant memory. Make
 * one with NEW(), as it takes about 10 MB, and set its scope. */
#pragma once

#include "migrate/compare/decision/scope.h"
#include "migrate/compare/decision/vocabulary.h"

enum { MEASURE_COUNT = 6 };

/* The threshold that a measure's rise is held to. A length may not fall by it either. */
enum limit { LIMIT_NONE, LIMIT_TOKENS, LIMIT_TIME, LIMIT_LENGTH };

/* A figure of each reply. */
struct measure {
    const char *name;
    const char *label;
    const char *usage; /* its name in the reply's `usage`; NULL if it is not there */
    double scale;      /* it is multiplied by this and rounded before it is counted */
    enum limit limit;
};

extern const struct measure MEASURES[MEASURE_COUNT];

/* A histogram has a bucket for each number of up to four significant digits. */
enum {
    EXACT_BELOW = 10000,
    BUCKETS_PER_DECADE = 9000,
    BUCKETS = EXACT_BELOW + 7 * BUCKETS_PER_DECADE
};

struct histogram {
    uint64_t count;
    uint32_t buckets[BUCKETS];
};

/* For a paired test of a figure that each request has for both sides. */
struct paired {
    uint64_t requests;
    double sums[SIDE_COUNT];
    double gaps; /* the sum of how far the new side is above the old one */
    double squared_gaps;
};

enum { MAX_EXAMPLES = 100, MAX_CHAT_REASONS = 4 };

/* The first results that show something. */
struct examples {
    size_t count;
    struct example items[MAX_EXAMPLES];
};

struct rate {
    uint64_t having[SIDE_COUNT]; /* first-round replies */
    struct odds odds;
    struct examples examples[SIDE_COUNT]; /* where it is on that side only */
};

/* Of each request's first trial; see meaning.h. */
struct meaning {
    uint64_t trials;
    uint64_t untried; /* requests whose replies are unequal */
    uint64_t unclear;
    uint64_t differing[SIDE_COUNT];
    struct odds odds;
    struct examples examples;
};

struct tally {
    struct scope scope;
    uint64_t damaged; /* lines that are not results; counted by whoever reads them */

    bool is_shadow;
    uint64_t requests;
    uint64_t with_two_models;
    uint64_t
        in_language[2]; /* those of them with long prose, in an unknown language and a known one */
    uint64_t unsettled;
    uint64_t calls;
    uint64_t tokens;
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t causes[VERDICT_COUNT][CAUSE_COUNT];
    struct examples flagged;
    struct examples not_moved;
    struct examples left_out; /* not compared for another reason, or unsettled */
    char chat_reasons[MAX_CHAT_REASONS][96];
    size_t chat_reason_count;

    /* Later rounds follow only a disagreement, so these count first rounds alone. */
    uint64_t replies[SIDE_COUNT];
    uint64_t attempts[SIDE_COUNT];
    uint64_t failed_attempts[SIDE_COUNT];

    struct rate rates[TRAIT_COUNT];
    struct meaning meaning;
    struct paired drift; /* of the results' `disagreement` */
    struct paired ratios[MEASURE_COUNT];
    struct histogram histograms[MEASURE_COUNT][SIDE_COUNT];
    struct vocabulary of_one_model;
    struct vocabulary of_two_models;
};

/* Counts a parsed line. Ignores it, and returns false, unless it is a result. */
bool tally_add(struct tally *tally, const json *result);

/* Requests that make moving unsafe: differs and new-fails. */
uint64_t tally_flagged(const struct tally *tally);

/* Requests that tell something about the new endpoint: same, noise, differs and new-fails. */
uint64_t tally_compared(const struct tally *tally);

/* Does nothing if the list is full or has it already. */
void examples_add(struct examples *examples, struct example example);

/* Uses the nearest-rank method. The histogram must not be empty. */
double histogram_percentile(const struct histogram *histogram, unsigned percent);

/* The chance that this side would be so far above the other, if they were alike. */
double paired_p_value(const struct paired *paired, enum side side);
