#include "base/heap.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

#include "base/alloc.h"

enum { KILOBYTE = 1024, MEGABYTE = 1024 * KILOBYTE };
enum { WORTH_KEEPING = 64 * KILOBYTE, WORTH_HUGE_PAGES = 16 * MEGABYTE };
enum { LITTLE = MEGABYTE, MUCH = 64 * MEGABYTE };

/* Set once, before any thread starts. */
static int most_kept;
static size_t too_large_to_keep;

/* How much may lie free at the end of a thread's heap. */
static void keep(int bytes) {
    static atomic_int kept;
    if (atomic_load(&kept) != bytes && atomic_exchange(&kept, bytes) != bytes)
        mallopt(M_TRIM_THRESHOLD, bytes);
}

void heap_init(size_t spare) {
    most_kept = (int)MIN(MAX(spare, LITTLE), MUCH);
    too_large_to_keep = (size_t)most_kept / 4;
    mallopt(M_MMAP_THRESHOLD, (int)too_large_to_keep);
    mallopt(M_MXFAST, 0); /* each buffer of libcurl's would have the fast bins merged again */
    keep(LITTLE);
}

void heap_expect(size_t size) {
    if (size >= WORTH_KEEPING)
        keep(size < too_large_to_keep ? most_kept : LITTLE);
}

void heap_prefer_huge_pages(char *memory, size_t size) {
    size_t lead = -(uintptr_t)memory % HUGE_PAGE;
    if (size >= WORTH_HUGE_PAGES)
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
