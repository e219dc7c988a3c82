/* Heap memory. Running out of memory aborts the process, so callers need not check for NULL. The
 * limits on input are there to keep memory from running out. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* A zeroed `type` on the heap. Release with alloc_free(). */
#define NEW(type) ((type *)alloc_zeroed(sizeof(type)))

__attribute__((returns_nonnull)) void *alloc_bytes(size_t size);
__attribute__((returns_nonnull)) void *alloc_zeroed(size_t size);
__attribute__((returns_nonnull)) void *alloc_resize(void *memory, size_t size);

/* Like free(), but quicker in a thread whose block cache is on. */
void alloc_free(void *memory);

/* Empties the calling thread's block cache, and turns it on or off. A thread that turns it on must
 * turn it off before it ends. */
void alloc_reset_cache(bool enabled);

/* Returns `memory`, which a library has just allocated, or aborts if it is NULL. */
__attribute__((returns_nonnull)) void *alloc_checked(void *memory);
