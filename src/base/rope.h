/* Output that mixes its own bytes with long ranges borrowed from the input, so that a large request
 * is never copied. `{0}` is empty. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

struct rope_splice {
    size_t at; /* the offset in `own` at which these bytes are inserted */
    struct slice bytes;
};

struct rope {
    struct buf own; /* may be appended to directly */
    VEC(struct rope_splice) splices;
    size_t borrowed;
};

/* A reading position. `{0}` is the start. */
struct rope_cursor {
    size_t own;
    size_t splice;
    size_t within_splice;
};

/* Appends `bytes`, which must outlive the rope. The last byte is always copied to `own`, because
 * the JSON writers look at it to decide whether a comma is needed. */
void rope_borrow(struct rope *rope, struct slice bytes);

size_t rope_size(const struct rope *rope);

/* Copies up to `room` bytes out and returns how many; 0 at the end. */
size_t rope_read(const struct rope *rope, struct rope_cursor *cursor, char *out, size_t room);

/* Appends the rope's whole contents to `out`. */
void rope_flatten(const struct rope *rope, struct buf *out);

void rope_free(struct rope *rope);
