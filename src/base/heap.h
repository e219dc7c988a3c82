/* Tuning glibc's allocator for a server. */
#pragma once

#include <stddef.h>

enum { HUGE_PAGE = 2 * 1024 * 1024 };

/* `spare` is how much freed memory each thread may keep, and so withhold from the others. */
void heap_init(size_t spare);

/* Says that a request of this size is about to take or free its memory. Up to some megabytes that
 * is kept for the next, which would otherwise spend more time on page faults than on anything else.
 */
void heap_expect(size_t size);

/* Spares a block that is too large to be kept most of its page faults. */
void heap_prefer_huge_pages(char *memory, size_t size);

/* Returns what is spare to the system. */
void heap_give_back(void);
