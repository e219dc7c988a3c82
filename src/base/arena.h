/* Memory that is taken piece by piece and released at once. `{0}` is an empty arena. */
#pragma once

#include "base/buf.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
    size_t held; /* bytes taken from the heap */
};

/* For arena_alloc(): adds a block, and returns its first `size` bytes. */
__attribute__((returns_nonnull)) void *arena_grow(struct arena *arena, size_t size);

/* Not zeroed; aligned for pointers and 64-bit numbers. */
static inline void *arena_alloc(struct arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (size >= arena->room)
        return arena_grow(arena, size);
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

/* The copy is followed by a NUL, so its `data` is a C string too. */
struct slice arena_copy(struct arena *arena, struct slice bytes);
/* Like arena_copy(), and frees the buffer. */
struct slice arena_take(struct arena *arena, struct buf *buf);

/* Frees all the memory. The arena is then empty, and can be used again. */
void arena_free(struct arena *arena);
