/* Where a capture's lines go: a file, which may be rotated, or a pipe or standard output. On
 * failure, each function appends a message that names the file to `why`. */
#pragma once

#include <stdatomic.h>

#include "migrate/compare/line_file.h"

/* `{0}` is closed. */
struct capture_file {
    struct line_file lines; /* for a pipe, `lines.size` counts the bytes sent */
    bool is_pipe;
    atomic_bool is_closing; /* any thread may set this flag, to end the wait for a pipe's reader */
    bool has_no_reader;
};

/* Call capture_file_close() even if this fails. */
bool capture_file_open(struct capture_file *file, const char *path, struct buf *why);

/* Blocks for as long as a pipe is full. */
bool capture_file_append(struct capture_file *file, struct slice line, struct buf *why);

/* Returns true if the file has been moved, removed or emptied, and a new one has been started. */
bool capture_file_follow_rotation(struct capture_file *file);

void capture_file_close(struct capture_file *file);
