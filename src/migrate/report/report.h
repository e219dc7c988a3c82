/* A comparison's results as one self-contained page. */
#pragma once

#include "migrate/compare/decision/tally.h"

/* Appends the path of the file `name` beside the results, which are a results.jsonl or its folder.
 * With a NULL name, it is the path of the results file itself. */
const char *report_path(struct buf *path, const char *results, const char *name);

/* Adds the results to `tally`, whose scope is set, and writes them with the decision that follows.
 * Only the page's owner can read it. On failure an existing page is kept. */
bool report_render(const char *results_path, struct tally *tally, const char *page_path,
                   struct buf *why);
