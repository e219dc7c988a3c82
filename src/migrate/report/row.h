/* One result, as the page embeds it. A browser cannot open gigabytes, so inline files and very
 * long strings are shortened, and in a large run the later rows are abridged: they keep only the
 * members that the list and the plots need.
 *
 * A row has the members of its result and `abridged`. `request` and `translated` become
 *
 *   {"json":"…", "source":{"file":"results.jsonl","line":7,"first":120,"last":5000}}
 *
 * or stay null. `json` is the body as text, so that the page can hand it out byte for byte. Only a
 * shortened body has `source`, which locates the full body. Lines and bytes count from 1. */
#pragma once

#include "base/buf.h"
#include "migrate/compare/line_file.h"

/* Appends the reader's current result as one line of JSON. `page_size` is how many bytes the rows
 * before this one took. */
void row_write(const struct jsonl_reader *results, size_t page_size, struct buf *out);
