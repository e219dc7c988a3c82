/* An INI file's sections and entries, with the line that each came from. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

struct ini_entry {
    const char *where; /* "FILE:LINE" */
    struct slice key;
    struct slice value; /* without quotes or comment */
};

struct ini_section {
    const char *where;
    struct slice title;
    VEC(struct ini_entry) entries;
};

/* The first section has no title, and holds the entries above the first heading. */
typedef VEC(struct ini_section) ini_file;

/* Parses `text`, the contents of the file at `path`, and may modify `text`. Strings are allocated
 * in `arena`. On failure, appends the cause to `why`. Call ini_file_free() in either case. */
bool ini_file_parse(ini_file *file, const char *path, struct slice text, struct arena *arena,
                    struct buf *why);

void ini_file_free(ini_file *file);
