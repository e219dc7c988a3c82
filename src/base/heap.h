/* Tuning glibc's allocator for a server. */
#pragma once

#include <stddef.h>

enum { HUGE_PAGE = 2 * 1024 * 1024 };

/* Lets each thread keep about `spare` bytes of freed memory. Without that, a large request spends
 * more time on page faults than on anything else. Call it before any thread starts. */
void heap_init(size_t spare);

/* Asks for huge pages behind a very large block, which avoids most of its page faults. */
void heap_prefer_huge_pages(char *memory, size_t size);

/* Returns the calling thread's freed memory to the system. */
void heap_trim(void);
