/* What a whole run comes to, fed one line of results.jsonl at a time, in constant memory. */
#pragma once

#include "migrate/compare/drift.h"
#include "migrate/compare/histogram.h"
#include "migrate/compare/verdict.h"

enum { MEASURE_COUNT = 5 };

struct measure {
    const char *name;
    const char *label;
    const char *usage; /* its name in `usage`; NULL for a member of the reply itself */
    double steps;      /* what one unit is divided into */
};

extern const struct measure MEASURES[MEASURE_COUNT];

struct tally {
    uint64_t requests;
    uint64_t unsettled;
    uint64_t cut_short; /* suspects that were open when the run stopped; the run counts them */
    bool unfinished;    /* some request has replies but no result, and may be a suspect */
    uint64_t calls;
    uint64_t tokens;
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t causes[VERDICT_COUNT][CAUSE_COUNT];
    struct drift drift;
    struct histogram histograms[MEASURE_COUNT][SIDE_COUNT];
};

struct tally *tally_new(void);
void tally_free(struct tally *tally);

/* Counts a parsed line. Returns false, and counts nothing, if it is not a result of this version.
 */
bool tally_add(struct tally *tally, const json *result);

/* Requests that stand in the way of moving: differs and new-fails. */
uint64_t tally_flagged(const struct tally *tally);

/* Requests that tell something about the new endpoint: same, noise, differs and new-fails. */
uint64_t tally_compared(const struct tally *tally);
