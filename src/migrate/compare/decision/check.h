/* One finding about a run, and the ways of writing its figures. */
#pragma once

#include "migrate/compare/decision/tally.h"

/* Worst first. A note only informs. */
enum check_outcome { CHECK_FAIL, CHECK_DOUBT, CHECK_NOTE, CHECK_PASS };

struct check {
    const char *name;
    const char *label;
    enum check_outcome outcome;
    const struct group *group;       /* NULL if the check is about the whole run */
    struct buf finding;              /* one self-contained sentence; may quote words from replies */
    struct buf detail;               /* further figures, and the threshold */
    struct buf advice;               /* what to do next, if the check fails or is in doubt */
    const struct examples *examples; /* NULL for none */
};

/* The checks made so far, and the tally and group that are being checked. */
struct checks {
    const struct tally *tally;
    const struct group *group;
    VEC(struct check) list;
    struct arena arena; /* holds the phrases and examples that the checks use */
};

/* Appends a check without text. The pointer is valid until the next is added. */
struct check *check_add(struct checks *checks, const char *name, const char *label,
                        enum check_outcome outcome);

void checks_free(struct checks *checks);

/* These return a phrase that is valid until checks_free(). */
__attribute__((format(printf, 2, 3))) const char *phrase(struct checks *checks, const char *format,
                                                         ...);
const char *count_phrase(struct checks *checks, double count);      /* "1,200" */
const char *requests_phrase(struct checks *checks, uint64_t count); /* "1,200 requests" */
const char *percent_phrase(struct checks *checks, double share);    /* "12.5%" for 0.125 */

/* The name for a side of the current group: its model if the sides' models differ, or else "the old
 * side" or "the new side". */
const char *side_phrase(struct checks *checks, enum side side);

static inline double share_of(uint64_t part, uint64_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

/* The tolerance for rounding errors when a share is compared with its threshold. */
static const double EPSILON = 1e-9;
