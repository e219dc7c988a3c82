/* A private file of JSON lines that one process appends to, a whole line or nothing at a time.
 * Every failure appends a message that names the file to `error`. `{0}` is closed. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

struct line_file {
    char *path;
    int fd;
    uint64_t size;
};

/* `line` is NULL if the text is not JSON, and lasts until the call returns. False ends the reading.
 */
typedef bool line_reader(void *context, size_t number, const json *line, struct buf *error);

/* Creates the file if need be, locks it, and makes it readable by its owner only. */
bool line_file_open(struct line_file *file, const char *path, struct buf *error);

/* Reads every line. Lines must start with {"version": as a last one that lacks its newline is then
 * known to be torn by a crash, and is removed. */
bool line_file_read(struct line_file *file, line_reader *read, void *context, struct buf *error);

/* `line` includes its newline. */
bool line_file_append(struct line_file *file, struct slice line, struct buf *error);

/* Removes the lines that `keep` rejects, in one step that a crash cannot split. */
bool line_file_filter(struct line_file *file, bool (*keep)(void *context, const json *line),
                      void *context, struct buf *error);

void line_file_close(struct line_file *file);
