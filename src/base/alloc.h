/* Heap memory. Running out of it aborts, so callers check nothing; limits on input keep that away.
 */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* A zeroed `type` on the heap. Release with free(). */
#define NEW(type) ((type *)alloc_zeroed(sizeof(type)))

__attribute__((returns_nonnull)) void *alloc_bytes(size_t size);
__attribute__((returns_nonnull)) void *alloc_zeroed(size_t size);
__attribute__((returns_nonnull)) void *alloc_resize(void *memory, size_t size);

/* Like free(), which may be used in its place, but quicker in a thread that keeps spares. */
void alloc_free(void *memory);

/* Frees the calling thread's spare blocks, and says whether it keeps any from now on. A thread that
 * does must say otherwise before it ends. */
void alloc_keep_spares(bool keep);

/* Returns what a library has just allocated, or aborts if that is NULL. */
__attribute__((returns_nonnull)) void *alloc_checked(void *memory);
