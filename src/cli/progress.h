/* The messages that `compare` prints before, during and after a run. */
#pragma once

#include "migrate/compare/run.h"

/* Prints how many requests there are and how many calls they will take. */
void progress_print_plan(const struct plan *plan);

/* Draws or erases the progress bar. Standard error must be a terminal. */
void progress_draw(const struct run *run);
void progress_clear(void);

/* If the run ended early or compared nothing, prints why, and how to continue. */
void progress_explain_stop(struct run *run);
