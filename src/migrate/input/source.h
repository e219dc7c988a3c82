/* The bytes of a file or of standard input, decompressed if they are gzip. */
#pragma once

#include "base/buf.h"

struct source;

/* "-" is standard input. A file that cannot be opened gives a source with a problem. */
struct source *source_open(const char *path);

/* Returns how many bytes were put in `out`: 0 at the end, and after a failure. */
size_t source_read(struct source *source, char *out, size_t size);

/* Why the source could not be read to its end, or NULL. */
const char *source_problem(const struct source *source);

void source_close(struct source *source);
