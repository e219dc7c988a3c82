#include "base/heap.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { KILOBYTE = 1024, MEGABYTE = 1024 * KILOBYTE };
enum { WORTH_KEEPING = 64 * KILOBYTE, TOO_LARGE_TO_KEEP = 16 * MEGABYTE };
enum { LITTLE = MEGABYTE, MUCH = 64 * MEGABYTE };

/* How much may lie free at the end of a thread's heap. */
static void keep(int bytes) {
    static atomic_int kept;
    if (atomic_load(&kept) != bytes && atomic_exchange(&kept, bytes) != bytes)
        mallopt(M_TRIM_THRESHOLD, bytes);
}

void heap_init(void) {
    mallopt(M_MMAP_THRESHOLD, TOO_LARGE_TO_KEEP);
    mallopt(M_MXFAST, 0); /* each buffer of libcurl's would have the fast bins merged again */
    keep(LITTLE);
}

void heap_expect(size_t size) {
    if (size >= WORTH_KEEPING)
        keep(size < TOO_LARGE_TO_KEEP ? MUCH : LITTLE);
}

void heap_prefer_huge_pages(char *memory, size_t size) {
    size_t lead = -(uintptr_t)memory % HUGE_PAGE;
    if (size >= TOO_LARGE_TO_KEEP)
        madvise(memory + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

void heap_give_back(void) {
    keep(LITTLE);
    /* malloc_trim() leaves the end of a thread's heap alone; only freeing a large block trims it.
     */
    void *volatile block = malloc(WORTH_KEEPING);
    free(block);
    malloc_trim(0);
}
