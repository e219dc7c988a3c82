/* Tuning glibc's allocator for a server. */
#pragma once

#include <stddef.h>

enum { HUGE_PAGE = 2 * 1024 * 1024 };

/* Lets each thread keep about `spare` bytes of freed memory. Without that, a large request spends
 * more time on page faults than on anything else. Call it before any thread starts. */
void heap_init(size_t spare);

/* Asks for huge pages behind a very large block, which avoids most of its page faults. */
void heap_prefer_huge_pages(char *memory, size_t size);

/* For a short-lived thread, whose heap outlives it: makes heap_trim() cover that heap too. */
void heap_register_thread(void);

/* Returns the freed memory of the calling thread, and of registered ones, to the system. */
void heap_trim(void);
