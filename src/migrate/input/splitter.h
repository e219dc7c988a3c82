/* Splits a stream into JSON objects by matching brackets, without parsing them. After a broken
 * object, the splitter finds the start of the next one. */
#pragma once

#include "migrate/input/source.h"

enum { MAX_REQUEST_SIZE = 128 * 1024 * 1024 };

/* Start with `{.source = …}`. Release `window` when done. */
struct splitter {
    struct source *source;
    struct buf window; /* bytes that have been read; those from `at` on are not yet consumed */
    size_t at;
    size_t lines_done;
    size_t column;
    size_t array_line; /* the line on which the enclosing array began; 0 outside an array */
    bool ended;
};

struct piece {
    size_t line;
    struct slice text;   /* valid until the next call */
    const char *problem; /* why this is not a complete object; NULL if it looks like one */
};

/* The first `size` bytes of the stream, or all of a shorter stream. Call this before
 * splitter_next(). */
struct slice splitter_head(struct splitter *splitter, size_t size);

/* Returns false at the end, or once the source has failed. */
bool splitter_next(struct splitter *splitter, struct piece *piece);
