/* Whether it is safe to move. The terminal, the page, the exit status and the files for CI all show
 * this one decision. */
#pragma once

#include "migrate/compare/decision/tally.h"

/* Worst first. */
enum check_outcome { CHECK_FAIL, CHECK_DOUBT, CHECK_PASS };

struct check {
    const char *name;
    const char *label;
    enum check_outcome outcome;
    struct buf text; /* a sentence or two; it may quote words of the replies */
    struct examples examples;
};

enum answer { ANSWER_SAFE, ANSWER_NOT_SAFE, ANSWER_LOOK_CLOSER, ANSWER_NOTHING_COMPARED };

struct coverage {
    bool is_known;
    uint64_t entries; /* of the input or, if that is not known, of the results */
    uint64_t compared;
    uint64_t unfinished;
};

struct decision {
    const struct tally *tally;
    enum answer answer;
    struct buf headline; /* the answer, how much was compared, and what could have been missed */
    struct coverage coverage;
    VEC(struct check) checks; /* worst first */
};

/* Borrows the tally. */
void decision_make(struct decision *decision, const struct tally *tally);
void decision_free(struct decision *decision);

/* 0 only if it is safe. */
int decision_exit_status(const struct decision *decision);

const char *answer_name(enum answer answer);
const char *check_outcome_name(enum check_outcome outcome);
