/* What `compare` tells of a run before, while and after it goes. */
#pragma once

#include "migrate/compare/run.h"

/* How many calls it will make. */
void progress_print_plan(const struct run *run);

/* The bar, on standard error, which is a terminal. */
void progress_draw(const struct run *run);
void progress_clear(void);

/* Why it ended early or compared nothing, if it did, and how to go on. */
void progress_explain_stop(struct run *run);
