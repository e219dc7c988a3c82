/* Asks a model (--judge) whether two answers mean the same. No I/O.
 *
 * A trial is four questions: an old answer against a new one, and as its control that old answer
 * against another, each both ways round. The judge's replies are kept in the order of asking. */
#pragma once

#include "migrate/compare/diff.h"

enum { QUESTIONS_PER_TRIAL = 4 };

struct trial {
    bool is_clear;    /* the judge said SAME or DIFFERENT each time, and the same both ways round */
    bool new_differs; /* from the old answer */
    bool old_differs; /* from the other old answer */
};

struct trial meaning_read_trial(const json *const replies[static QUESTIONS_PER_TRIAL]);

/* Appends the Chat request for the judge's next reply. Trial N, from 0, needs N + 1 new replies and
 * N + 2 old ones. */
void meaning_put_question(const json *request, const struct samples *samples, const char *model,
                          struct buf *out);
