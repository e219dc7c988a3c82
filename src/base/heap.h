/* Tuning glibc's allocator for a server. */
#pragma once

#include <stddef.h>

enum { HUGE_PAGE = 2 * 1024 * 1024 };

/* Lets each thread keep about `spare` bytes of freed memory. Otherwise a large request spends most
 * of its time on page faults. Call this before any thread starts. */
void heap_init(size_t spare);

/* Asks the kernel to back a very large block with huge pages, to avoid most page faults. */
void heap_prefer_huge_pages(char *memory, size_t size);

/* Makes heap_trim() cover the calling thread's malloc arena too. A short-lived thread should call
 * this, since glibc keeps the arena after the thread ends. */
void heap_register_thread(void);

/* Returns to the system the freed memory of the calling thread and of registered threads. */
void heap_trim(void);
