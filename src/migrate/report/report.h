/* A comparison's results as one self-contained page. */
#pragma once

#include "migrate/compare/decision/tally.h"

/* Appends the path of the file `name` in the same folder as `results`, which is a results.jsonl or
 * its folder. With a NULL `name`, appends the path of the results file itself. */
const char *report_path(struct buf *path, const char *results, const char *name);

/* Adds the results to `tally`, whose scope must be set, and writes a page with the results and the
 * decision. Only the file's owner can read the page. On failure an existing page is kept. */
bool report_render(const char *results_path, struct tally *tally, const char *page_path,
                   struct buf *why);
