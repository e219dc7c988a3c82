/* One result, as the page embeds it. A browser cannot open gigabytes, so long strings are
 * shortened, and in a large run the later rows keep only what the list and the plots need. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* Appends one line of JSON. `page_size` is how many bytes the rows before it took. */
void row_write(const json *result, size_t page_size, struct buf *out);
