#include "base/heap.h"

#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#include "base/alloc.h"

enum { MEGABYTE = 1024 * 1024, MIN_SIZE_FOR_HUGE_PAGES = 16 * MEGABYTE };

static int kept; /* how much may lie free at the end of a thread's heap */

void heap_init(size_t spare) {
    kept = (int)MIN(MAX(spare, MEGABYTE), (size_t)64 * MEGABYTE);
    mallopt(M_TRIM_THRESHOLD, kept);
    mallopt(M_MMAP_THRESHOLD, kept / 4);
    mallopt(M_MXFAST, 0); /* each of libcurl's buffers would make malloc merge the fast bins */
}

void heap_prefer_huge_pages(char *memory, size_t size) {
    size_t lead = -(uintptr_t)memory % HUGE_PAGE;
    if (size >= MIN_SIZE_FOR_HUGE_PAGES)
        madvise(memory + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

/* malloc_trim() leaves the end of a thread's heap alone. glibc shortens that only when a block of
 * at least 64 kB is freed, and only if it is past the threshold, which all threads share. */
void heap_trim(void) {
    static pthread_mutex_t threshold_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&threshold_lock);
    mallopt(M_TRIM_THRESHOLD, 0);
    void *volatile block = malloc(MEGABYTE / 16);
    free(block);
    mallopt(M_TRIM_THRESHOLD, kept);
    pthread_mutex_unlock(&threshold_lock);
    malloc_trim(0);
}
