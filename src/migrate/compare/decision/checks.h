/* The checks of the run as a whole, for decision.c. */
#pragma once

#include "migrate/compare/decision/decision.h"

/* Appends a check without text. The pointer is valid until the next is added. */
struct check *check_add(struct decision *decision, const char *name, const char *label,
                        enum check_outcome outcome);

/* Appends a count with thousands separators. */
void add_count(struct buf *out, uint64_t count);

/* Appends a share, from 0 to 1, as a percentage. */
void add_percent(struct buf *out, double share);

/* Appends the checks that set all the new replies against all the old ones. */
void checks_add_statistics(struct decision *decision);
