#include "base/alloc.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>

enum { GRAIN = 32, SIZES = 256, MAX_CACHED_BYTES = 1024 * 1024 };

struct free_block {
    struct free_block *next;
};

/* Each thread's cache of freed blocks, by size. A request allocates over a hundred blocks, mostly
 * in libcurl, and glibc's own cache holds only seven of each size. This cache saves 8% of a small
 * request's CPU time. */
static _Thread_local struct {
    struct free_block *lists[SIZES];
    size_t room; /* bytes that may still be cached; 0 while the cache is off */
} cache;

void alloc_reset_cache(bool enabled) {
    for (size_t at = 0; at < SIZES; at++) {
        for (struct free_block *block; (block = cache.lists[at]); free(block))
            cache.lists[at] = block->next;
    }
#ifndef C2R_SANITIZED /* a sanitizer must see every free() */
    cache.room = enabled ? MAX_CACHED_BYTES : 0;
#endif
    (void)enabled;
}

void *alloc_checked(void *memory) {
    if (!memory) {
        fputs("chat2responses: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *alloc_bytes(size_t size) {
    size_t grains = size / GRAIN + 1;
    if (grains >= SIZES)
        return alloc_checked(malloc(size));
    struct free_block *block = cache.lists[grains];
    if (!block)
        return alloc_checked(malloc(cache.room ? grains * GRAIN : MAX(size, 1)));
    cache.lists[grains] = block->next;
    cache.room += grains * GRAIN;
    return block;
}

void alloc_free(void *memory) {
    if (!memory)
        return;
    size_t grains = cache.room ? malloc_usable_size(memory) / GRAIN : 0;
    if (grains == 0 || grains >= SIZES || grains * GRAIN >= cache.room) {
        free(memory);
        return;
    }
    struct free_block *block = memory;
    block->next = cache.lists[grains];
    cache.lists[grains] = block;
    cache.room -= grains * GRAIN;
}

void *alloc_resize(void *memory, size_t size) {
    if (!memory)
        return alloc_bytes(size);
    if (!cache.room || size >= (size_t)GRAIN * SIZES)
        return alloc_checked(realloc(memory, MAX(size, 1)));
    void *moved = memcpy(alloc_bytes(size), memory, MIN(malloc_usable_size(memory), size));
    alloc_free(memory);
    return moved;
}

void *alloc_zeroed(size_t size) {
    /* calloc() gets a large block already zeroed from the system, so its pages use no memory until
     * they are written. */
    return size < (size_t)GRAIN * SIZES ? memset(alloc_bytes(size), 0, size)
                                        : alloc_checked(calloc(1, size));
}
