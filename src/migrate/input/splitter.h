/* Cutting a stream into the JSON objects that it holds, by their brackets alone, and finding the
 * next object after a broken one. */
#pragma once

#include "base/buf.h"

enum { VALUE_MOST_BYTES = 128 * 1024 * 1024 };

/* Start with `{.fd = …}`. Release `window` when done. */
struct splitter {
    int fd;
    struct buf window; /* read, and from `at` on not yet used */
    size_t at;
    size_t lines_done;
    size_t column;
    size_t array_line; /* where the enclosing array began; 0 outside one */
    bool ended;
    int read_error; /* an errno that is yet to be reported */
};

struct piece {
    size_t line;
    struct slice text; /* valid until the next call */
    const char *fault; /* why it is no whole object, where that shows without parsing; else NULL */
};

/* The first bytes of a stream of which nothing is used yet; fewer than `size` if it is shorter. */
struct slice splitter_head(struct splitter *splitter, size_t size);

/* Returns false at the end. */
bool splitter_next(struct splitter *splitter, struct piece *piece);
