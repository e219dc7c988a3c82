/* Writes a decision, with the run's counts and percentiles, as JSON and for a terminal. */
#pragma once

#include "migrate/compare/decision/decision.h"

/* Writes the object that docs/results-format.md describes under "The summary". */
void summary_put(const struct decision *decision, struct buf *out, const char *key);

/* Appends the same as a few lines that are safe on a terminal. */
void summary_print(const struct decision *decision, struct buf *out);

/* Appends a check's text and, unless it passes, the lines of its first few examples. */
void summary_add_check(const struct check *check, struct buf *out);
