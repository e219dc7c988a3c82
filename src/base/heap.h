/* Tuning glibc's allocator for a server. */
#pragma once

/* Keeps freed megabytes for the next request, which would otherwise spend more time on page faults
 * than on anything else. */
void heap_keep_warm(void);

/* Returns what the calling thread's heap has spare to the system. */
void heap_give_back(void);
