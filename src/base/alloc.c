#include "base/alloc.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>

enum { GRAIN = 32, SIZES = 256, MAX_SPARE_BYTES = 1024 * 1024 };

struct spare {
    struct spare *next;
};

/* Freed blocks by size. A request takes over a hundred, most of them libcurl's, and glibc's own
 * cache of seven a size is gone after a few requests at once. */
static _Thread_local struct {
    struct spare *lists[SIZES];
    size_t room; /* 0 in a thread that keeps none */
} spares;

void alloc_keep_spares(bool keep) {
    for (size_t at = 0; at < SIZES; at++) {
        for (struct spare *spare; (spare = spares.lists[at]); free(spare))
            spares.lists[at] = spare->next;
    }
#ifndef C2R_SANITIZED /* a sanitizer must see every free() */
    spares.room = keep ? MAX_SPARE_BYTES : 0;
#endif
    (void)keep;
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
    struct spare *spare = spares.lists[grains];
    if (!spare)
        return alloc_checked(malloc(spares.room ? grains * GRAIN : MAX(size, 1)));
    spares.lists[grains] = spare->next;
    spares.room += grains * GRAIN;
    return spare;
}

void alloc_free(void *memory) {
    if (!memory)
        return;
    size_t grains = spares.room ? malloc_usable_size(memory) / GRAIN : 0;
    if (grains == 0 || grains >= SIZES || grains * GRAIN >= spares.room) {
        free(memory);
        return;
    }
    struct spare *spare = memory;
    spare->next = spares.lists[grains];
    spares.lists[grains] = spare;
    spares.room -= grains * GRAIN;
}

void *alloc_resize(void *memory, size_t size) {
    if (!memory)
        return alloc_bytes(size);
    if (!spares.room || size >= (size_t)GRAIN * SIZES)
        return alloc_checked(realloc(memory, MAX(size, 1)));
    void *moved = memcpy(alloc_bytes(size), memory, MIN(malloc_usable_size(memory), size));
    alloc_free(memory);
    return moved;
}

void *alloc_zeroed(size_t size) {
    /* Large blocks come zeroed from the system, and stay untouched until they are used. */
    return size < (size_t)GRAIN * SIZES ? memset(alloc_bytes(size), 0, size)
                                        : alloc_checked(calloc(1, size));
}
