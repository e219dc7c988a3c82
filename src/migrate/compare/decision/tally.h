/* The statistics of a whole run, fed one line of results.jsonl at a time. Memory grows with the
 * number of model rules, and not with the number of requests. */
#pragma once

#include "base/map.h"
#include "migrate/compare/decision/group.h"
#include "migrate/compare/decision/scope.h"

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

enum { MAX_CHAT_REASONS = 4 };

/* Allocate a tally with NEW(), and set its scope. */
struct tally {
    struct scope scope;
    uint64_t damaged; /* lines that are not results; counted by the caller */

    bool is_shadow;
    uint64_t requests;
    uint64_t unsettled;
    uint64_t calls;
    uint64_t tokens;
    uint64_t method;        /* the `method` of the latest grade; 0 before the first */
    bool has_mixed_methods; /* not all requests were graded by the same method */
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t causes[VERDICT_COUNT][CAUSE_COUNT];
    struct examples not_moved;
    struct examples left_out; /* not compared, or unsettled */
    char chat_reasons[MAX_CHAT_REASONS][160];
    size_t chat_reason_count;
    struct histogram histograms[MEASURE_COUNT][SIDE_COUNT];

    VEC(struct group *) groups;
    struct map *groups_by_rule;
    struct arena arena;
};

/* Counts a parsed line of results.jsonl. Returns false if the line is not a result. */
bool tally_add(struct tally *tally, const json *result);

void tally_free(struct tally *tally);

/* Uses the nearest-rank method. The histogram must not be empty. */
double histogram_percentile(const struct histogram *histogram, unsigned percent);
