/* Reading, appending to and replacing files of lines. On failure, each function appends a message
 * that names the file to `why`. */
#pragma once

#include <stdio.h>

#include "base/buf.h"
#include "json/json.h"

/* A file that only its owner can read, locked by this process for appending. `{0}` is closed. */
struct line_file {
    char *path;
    char *draft_path; /* the temporary name, from line_file_draft() until line_file_commit() */
    int fd;
    uint64_t size;
};

/* Creates the file if it does not exist. Call line_file_close() even if this fails. */
bool line_file_open(struct line_file *file, const char *path, struct buf *why);

/* Opens an empty temporary file, which line_file_commit() atomically renames to `path`. Closing the
 * file before the commit deletes it. */
bool line_file_draft(struct line_file *file, const char *path, struct buf *why);
bool line_file_commit(struct line_file *file, struct buf *why);

/* Atomically replaces `path` with a file that holds `text`. */
bool line_file_replace(const char *path, struct slice text, struct buf *why);

/* Appends all of `text` or none of it. */
bool line_file_append(struct line_file *file, struct slice text, struct buf *why);

void line_file_close(struct line_file *file);

/* Reads JSON Lines. Set `path`, call jsonl_next() until it returns false, then jsonl_close(). */
struct jsonl_reader {
    const char *path;
    /* The same file, open for writing, or NULL. If set, a last line that a crash cut short is
     * removed. */
    struct line_file *repair;
    size_t number; /* of the current line, from 1 */
    struct slice text;
    const json *value; /* NULL if the line is not JSON */

    FILE *stream;
    char *buffer;
    size_t capacity;
    struct arena arena;
    int error; /* an errno */
};

bool jsonl_next(struct jsonl_reader *reader);

/* Returns false if the file could not be opened or read. */
bool jsonl_close(struct jsonl_reader *reader, struct buf *why);
