/* Writes the `differences` of a result; see docs/results-format.md. */
#pragma once

#include "migrate/compare/diff.h"

/* Appends the diff's differences to an open array, and returns the cause of the first; CAUSE_COUNT
 * if there is none. */
enum cause differences_put(const struct diff *diff, struct buf *out);

/* Appends one confirmed difference. A side's value is null if its `data` is NULL. */
void difference_put(struct buf *out, enum cause cause, struct slice path,
                    const struct slice values[static SIDE_COUNT]);
