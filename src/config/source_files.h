/* The files that a configuration was read from, as they were at that moment. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

struct source_file {
    const char *path;
    struct stat status; /* taken just before the file was read; all zeros for standard input */
    struct slice text;
};

struct source_files {
    VEC(struct source_file) list;
    const struct source_files *previous; /* during a reload, the running configuration's files */
};

/* Reads a file as text_read_file() does, and adds it to `files`, which may be NULL. A pipe can be
 * read only once, so a reload reuses the text from the first reading. */
bool source_files_read(struct source_files *files, const char *path, struct arena *arena,
                       struct slice *text, struct buf *why);

/* NULL if `path` is NULL or is not in the list. */
const struct source_file *source_files_find(const struct source_files *files, const char *path);

bool source_files_have_same_texts(const struct source_files *a, const struct source_files *b);

/* Whether the path names a pipe or standard input. */
bool is_stream(const char *path);
