/* The lines of results.jsonl; see docs/results-format.md. */
#pragma once

#include "migrate/compare/line_file.h"
#include "migrate/compare/trial.h"

/* Creates the folder if need be, and opens the file in it. */
bool results_open(struct line_file *file, const char *folder, struct buf *error);

/* Fails unless line `number` is a result of this version, made by `source`. */
bool result_check(const struct line_file *file, size_t number, const json *result,
                  const char *source, struct buf *error);

/* Appends a judged trial's line. `source` is "compare" or "shadow". */
void result_write(const struct trial *trial, const char *source, struct buf *out);

/* Opens an object with what ties a line to its request: `version`, `index` and `fingerprint`. */
void result_open(const struct trial *trial, struct buf *out);

uint64_t result_fingerprint(const json *line);
