/* Gives both sides of one request a score from 0 to 1. A reply that failed scores 0. */
#pragma once

#include "migrate/compare/diff.h"
#include "migrate/compare/grading/grader.h"
#include "migrate/compare/secrets.h"
#include "migrate/compare/text/regex.h"

/* How a run grades. At most one of `answer`, `grader` and `judge` is set. */
struct grading {
    const char *answer;
    struct regex *answer_pattern;
    const char *grader;
    int64_t grader_timeout;
    const char *judge; /* a model */
    uint64_t salt; /* hashed into each grade's `method`, so a new value makes a run grade again */
};

/* `{0}` grades nothing. */
struct grade {
    const struct grading *grading;
    enum score_source source;
    const json *expected; /* as a request_item's `answer` */
    uint64_t method;      /* a hash of the source, its pattern, command or model, and the salt */
    uint64_t fingerprint; /* a hash of the method and the expected answer */

    size_t counts[SIDE_COUNT]; /* of the replies that have been scored */
    double sums[SIDE_COUNT];
    bool is_inconsistent; /* the judge changed its opinion when the two answers were swapped */
    struct grader grader;
    struct buf failure; /* what the grader did wrong */
};

/* Borrows both arguments. */
struct grade grade_for(const struct grading *grading, const json *expected);

enum grade_step { GRADE_DONE, GRADE_ASKS_JUDGE, GRADE_WAITS_FOR_GRADER, GRADE_FAILED };

/* Scores the first `replies` replies of each side, and returns early if it would have to wait. Call
 * again once the judge has replied, or to poll the grader. */
enum grade_step grade_advance(struct grade *grade, const json *request,
                              const struct samples *samples, size_t replies);

/* Worse, tie or better; or VERDICT_UNGRADED if there are no scores. */
enum verdict grade_verdict(const struct grade *grade);

/* Writes a result's `grade`, if the request has a source of scores. */
void grade_put(const struct grade *grade, const struct samples *samples,
               const struct secrets *secrets, struct buf *out);

void grade_free(struct grade *grade);
