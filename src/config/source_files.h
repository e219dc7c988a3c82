/* The files that a configuration was read from, as they were at that moment. */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

struct source_file {
    const char *path;
    struct stat status; /* from just before it was read; all zeros for standard input */
    struct slice text;
};

struct source_files {
    VEC(struct source_file) list;
    const struct source_files *previous; /* those of the running configuration, during a reload */
};

/* Reads a file as text_read_file() does, and adds it to `files`, which may be NULL. A pipe can be
 * read only once, so a reload gets the text that it gave the first time. */
bool source_files_read(struct source_files *files, const char *path, struct arena *arena,
                       struct slice *text, struct buf *why);

/* NULL if there is none, or if `path` is NULL. */
const struct source_file *source_files_find(const struct source_files *files, const char *path);

bool source_files_have_same_texts(const struct source_files *a, const struct source_files *b);

/* Whether the path names a pipe or standard input. */
bool is_stream(const char *path);
