/* A growing array of any type. `{0}` is empty; release `items` with alloc_free(). */
#pragma once

#include "base/alloc.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Appends a value. The array may move, which invalidates pointers to its items. */
#define VEC_PUSH(vec, ...)                                                                         \
    ((vec)->items = vec_make_room((vec)->items, (vec)->count, &(vec)->capacity,                    \
                                  sizeof(__typeof__(*(vec)->items))),                              \
     (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)

#define VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])

/* Declares `item` as a pointer to each element in turn. */
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                         \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

static inline void *vec_make_room(void *items, size_t count, size_t *capacity, size_t item_size) {
    if (items && count < *capacity)
        return items;
    *capacity = count ? count * 2 : MAX(128 / item_size, 1);
    return alloc_resize(items, *capacity * item_size);
}
