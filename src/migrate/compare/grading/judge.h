/* Asks a model (--judge) whether the new answer is better than the old one, worse, or a tie. Models
 * favour an answer for its position, so the judge is asked twice: first with the old answer as
 * answer_a, and then with the answers swapped. No I/O. */
#pragma once

#include "migrate/compare/diff.h"

enum { JUDGE_QUESTIONS = 2 };

/* Appends the Chat request that asks the judge its next question. `expected.data` is NULL if there
 * is no reference answer. */
void judge_put_question(const char *model, const json *request, struct slice expected,
                        const struct samples *samples, struct buf *out);

/* Sets `*opinion` to the judge's view of answer_b: 1 for better, -1 for worse, 0 for a tie. Returns
 * false if the reply gives no opinion. */
bool judge_read_opinion(const json *reply, int *opinion);
