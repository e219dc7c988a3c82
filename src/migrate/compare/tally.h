/* The statistics of a whole run, fed one line of results.jsonl at a time, in constant memory. A
 * zeroed tally is empty. It takes about 3 MB, so allocate it on the heap. */
#pragma once

#include "migrate/compare/verdict.h"

enum { MEASURE_COUNT = 5 };

/* A figure of each reply for which percentiles are reported. */
struct measure {
    const char *name;
    const char *label;
    const char
        *usage;   /* its name in the reply's `usage`; NULL if it is the reply's member `name` */
    double scale; /* it is multiplied by this and rounded before it is counted */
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

/* Sums of the results' `disagreement`, for a paired test of whether, over the whole run, the new
 * replies are further from the old ones than the old ones are from each other. */
struct drift {
    uint64_t requests;
    double old_old;
    double new_old;
    double squared_gaps; /* of new_old - old_old */
};

struct tally {
    uint64_t requests;
    uint64_t unsettled;
    uint64_t cut_short; /* requests that looked different when the run stopped; set by the run */
    bool unfinished;    /* some request has replies but no verdict */
    uint64_t calls;
    uint64_t tokens;
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t causes[VERDICT_COUNT][CAUSE_COUNT];
    struct drift drift;
    struct histogram histograms[MEASURE_COUNT][SIDE_COUNT];
};

/* Counts a parsed line. Ignores it, and returns false, unless it is a result of this version. */
bool tally_add(struct tally *tally, const json *result);

/* Requests that make moving unsafe: differs and new-fails. */
uint64_t tally_flagged(const struct tally *tally);

/* Requests that tell something about the new endpoint: same, noise, differs and new-fails. */
uint64_t tally_compared(const struct tally *tally);

/* Uses the nearest-rank method. The histogram must not be empty. */
double histogram_percentile(const struct histogram *histogram, unsigned percent);

/* One-sided: the probability of at least this much drift between identical endpoints. */
double drift_p_value(const struct drift *drift);
