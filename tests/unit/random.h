/* Seeded choices for property tests: the same on every run and every machine. */
#pragma once

#include "base/alloc.h"
#include "base/buf.h"
#include "base/hash.h"

/* From 0 to `bound` - 1. `*seed` may start as anything. */
static inline size_t random_below(uint64_t *seed, size_t bound) {
    *seed += UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(hash_quick(*seed, S("")) % bound);
}

#define RANDOM_OF(seed, array) (array)[random_below(seed, COUNT_OF(array))]

/* Appends up to `most` of the `pieces`. */
static inline void random_add_pieces(uint64_t *seed, const char *const *pieces, size_t count,
                                     size_t most, struct buf *out) {
    for (size_t left = random_below(seed, most + 1); left; left--)
        buf_add_text(out, pieces[random_below(seed, count)]);
}

/* Takes from 1 to `most` bytes off the front, as a copy whose ends a sanitizer guards. */
static inline struct buf random_take(uint64_t *seed, struct slice *rest, size_t most) {
    struct slice piece = slice_head(*rest, 1 + random_below(seed, most));
    *rest = slice_skip(*rest, piece.size);
    char *copy = memcpy(alloc_resize(NULL, piece.size), piece.data, piece.size);
    return (struct buf){copy, piece.size, piece.size};
}
