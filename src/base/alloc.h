/* Heap memory. Running out of it aborts, so callers check nothing; limits on input keep that away.
 */
#pragma once

#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* A zeroed `type` on the heap. Release with free(). */
#define NEW(type) ((type *)alloc_zeroed(sizeof(type)))

__attribute__((returns_nonnull)) void *alloc_zeroed(size_t size);
__attribute__((returns_nonnull)) void *alloc_resize(void *memory, size_t size);

/* Returns what a library has just allocated, or aborts if that is NULL. */
__attribute__((returns_nonnull)) void *alloc_checked(void *memory);
