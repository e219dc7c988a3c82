/* Asks a model (--judge) whether the new answer is better than the old one, worse, or a tie. Models
 * favour an answer for its place, so the judge is asked twice: first with the old answer as
 * answer_a, and then with the new one. No I/O. */
#pragma once

#include "migrate/compare/diff.h"

enum { JUDGE_QUESTIONS = 2 };

/* Appends the Chat request for the judge's next reply. `expected` may have no data. */
void judge_put_question(const char *model, const json *request, struct slice expected,
                        const struct samples *samples, struct buf *out);

/* Sets `opinion` of answer_b: 1 for better, -1 for worse, 0 for a tie. False if the reply gives
 * none. */
bool judge_read_opinion(const json *reply, int *opinion);
