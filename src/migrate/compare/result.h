/* The lines of results.jsonl; see docs/results-format.md. */
#pragma once

#include "migrate/compare/comparison.h"
#include "migrate/compare/line_file.h"

/* Opens results.jsonl in the folder, creating both if they do not exist. */
bool results_open(struct line_file *file, const char *folder, struct buf *why);

/* Fails unless the current line is a result made by `source`, in this format version or earlier. */
bool result_check(const struct jsonl_reader *line, const char *source, struct buf *why);

/* Appends an assessed comparison's line. `source` is "compare" or "shadow". */
void result_write(const struct comparison *comparison, const char *source, struct buf *out);

/* Opens a JSON object with the members that identify a request: version, index and fingerprint. */
void result_open(size_t index, uint64_t fingerprint, struct buf *out);

/* Names what has changed since the result `earlier` was written, such as "the request". */
const char *result_change(const json *earlier, const struct comparison *comparison);
