/* Decides whether it is safe to move. The terminal, the page, the exit status and the files for CI
 * all show this one decision. Each group is checked separately, and the worst check decides for the
 * whole run. */
#pragma once

#include "migrate/compare/decision/check.h"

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
    /* Short sentences: the reason, the models, how much was compared, and any changed limit. */
    VEC(const char *) statements;
    struct coverage coverage;
    struct checks checks; /* worst first */
    const char *spending; /* a sentence on the calls and tokens that the results took */
};

/* Borrows the tally. */
void decision_make(struct decision *decision, const struct tally *tally);
void decision_free(struct decision *decision);

/* 0 only if it is safe to move. */
int decision_exit_status(const struct decision *decision);

/* Appends the title and the statements, on one line. */
void decision_add_headline(const struct decision *decision, struct buf *out);

const char *answer_name(enum answer answer);
const char *answer_title(enum answer answer); /* "Safe to move" and so on */
const char *check_outcome_name(enum check_outcome outcome);
