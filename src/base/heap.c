#include "base/heap.h"

#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#include "base/alloc.h"

enum { MEGABYTE = 1024 * 1024, MIN_SIZE_FOR_HUGE_PAGES = 16 * MEGABYTE };

void heap_prefer_huge_pages(char *memory, size_t size) {
    size_t lead = -(uintptr_t)memory % HUGE_PAGE;
    if (size >= MIN_SIZE_FOR_HUGE_PAGES)
        madvise(memory + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

#ifdef __GLIBC__

static int kept; /* how much may lie free at the end of a thread's heap */

void heap_init(size_t spare) {
    kept = (int)MIN(MAX(spare, MEGABYTE), (size_t)64 * MEGABYTE);
    mallopt(M_TRIM_THRESHOLD, kept);
    mallopt(M_MMAP_THRESHOLD, kept / 4);
    /* No fast bins: each large libcurl buffer would make malloc consolidate them. */
    mallopt(M_MXFAST, 0);
}

/* A small block in the malloc arena of each recent short-lived thread. heap_trim() resizes these
 * blocks to make glibc shrink those arenas. */
static void *anchors[16];
static pthread_mutex_t trim_lock = PTHREAD_MUTEX_INITIALIZER;

void heap_register_thread(void) {
    static size_t next;
    pthread_mutex_lock(&trim_lock);
    void **oldest = &anchors[next++ % COUNT_OF(anchors)];
    free(*oldest);
    *oldest = malloc(1);
    pthread_mutex_unlock(&trim_lock);
}

/* malloc_trim() does not shrink the top of a thread's arena. glibc does so only when at least 64 kB
 * of that arena are freed at once, and the free top exceeds M_TRIM_THRESHOLD. So this frees a large
 * block in each arena while the threshold is 0. */
void heap_trim(void) {
    enum { LARGE_BLOCK = MEGABYTE / 8 };
    pthread_mutex_lock(&trim_lock);
    mallopt(M_TRIM_THRESHOLD, 0);
    void *volatile block = malloc(LARGE_BLOCK);
    free(block);
    for (size_t at = 0; at < COUNT_OF(anchors) && anchors[at]; at++)
        anchors[at] = alloc_checked(realloc(alloc_checked(realloc(anchors[at], LARGE_BLOCK)), 1));
    mallopt(M_TRIM_THRESHOLD, kept);
    pthread_mutex_unlock(&trim_lock);
    malloc_trim(0);
}

#else /* musl's allocator has no settings, and returns freed memory at once */

void heap_init(size_t spare) {
    (void)spare;
}

void heap_register_thread(void) {
}

void heap_trim(void) {
}

#endif
