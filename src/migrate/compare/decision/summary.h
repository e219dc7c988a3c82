/* Writes a decision, with the run's counts and percentiles, as JSON and for a terminal. */
#pragma once

#include "migrate/compare/decision/decision.h"

/* Writes the object that docs/results-format.md describes under "The summary". */
void summary_put(const struct decision *decision, struct buf *out, const char *key);

/* Appends the summary as terminal-safe lines of about `width` characters. */
void summary_print(const struct decision *decision, size_t width, struct buf *out);

/* Whether a check is shown at once, and not folded away among those that pass. */
bool summary_is_prominent(const struct check *check);

/* Appends a check's label and, if the run has several groups, the title of its group. */
void summary_add_label(const struct decision *decision, const struct check *check, struct buf *out);

/* Appends a check's text and, if it fails or is in doubt, the lines of its first few examples. */
void summary_add_check(const struct check *check, struct buf *out);
