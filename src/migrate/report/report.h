/* A comparison's results as one self-contained page. */
#pragma once

#include "base/buf.h"

/* `results` is a results.jsonl or its folder. `page` is the path to write; if it is empty, it is
 * set to report.html beside the results. Only the page's owner can read it. On failure an existing
 * page is kept. */
bool report_render(const char *results, struct buf *page, struct buf *why);
