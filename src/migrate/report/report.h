/* A comparison's results as one self-contained page. */
#pragma once

#include "base/buf.h"

/* Reads the results.jsonl at `results_path` and replaces `html_path` with a file that only its
 * owner can read. On failure the old page stays, and `error` gets a message that names the cause.
 */
bool report_render(const char *results_path, const char *html_path, struct buf *error);
