#include "base/arena.h"

#include "base/alloc.h"

/* The first block is small enough for the allocator's per-thread cache. */
enum { FIRST_BLOCK_SIZE = 1016, MAX_STEP_SIZE = 256 * 1024 };

struct arena_block {
    struct arena_block *older;
    char bytes[];
};

__attribute__((noinline)) void *arena_grow(struct arena *arena, size_t size) {
    size_t step = arena->held ? MIN(arena->held * 7, MAX_STEP_SIZE) : FIRST_BLOCK_SIZE;
    size_t room = MAX(size, step);
    struct arena_block *block = alloc_bytes(sizeof *block + room);
    block->older = arena->blocks;
    *arena = (struct arena){block, block->bytes + size, room - size, arena->held + room};
    return block->bytes;
}

struct slice arena_copy(struct arena *arena, struct slice bytes) {
    char *copy = arena_alloc(arena, bytes.size + 1);
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return (struct slice){copy, bytes.size};
}

struct slice arena_take(struct arena *arena, struct buf *buf) {
    struct slice copy = arena_copy(arena, buf_slice(buf));
    buf_free(buf);
    return copy;
}

void arena_free(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->older;
        alloc_free(block);
    }
    *arena = (struct arena){0};
}
