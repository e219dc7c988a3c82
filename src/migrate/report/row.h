/* One result as the page holds it. A browser cannot open gigabytes, so the page is not a copy of
 * the results: long strings are shortened, and a large run's later rows abridged. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* Appends one line of JSON. `page_size` is how many bytes the rows before it took. */
void row_write(const json *result, size_t page_size, struct buf *out);
