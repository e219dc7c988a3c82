#include "base/heap.h"

#include <malloc.h>
#include <stdlib.h>

enum { MEGABYTE = 1024 * 1024, MAPPED_FROM = 16 * MEGABYTE, KEPT = 64 * MEGABYTE };

void heap_keep_warm(void) {
    mallopt(M_MMAP_THRESHOLD, MAPPED_FROM);
    mallopt(M_TRIM_THRESHOLD, KEPT);
}

void heap_give_back(void) {
    /* malloc_trim() leaves the end of a thread's heap alone; only freeing a large block trims it.
     */
    mallopt(M_TRIM_THRESHOLD, 0);
    void *volatile block = malloc(MEGABYTE / 8);
    free(block);
    mallopt(M_TRIM_THRESHOLD, KEPT);
    malloc_trim(0);
}
