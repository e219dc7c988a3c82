/* A set of names: push them, sort once, and then ask. `{0}` is empty; release `items` with
 * alloc_free().
 */
#pragma once

#include "base/slice.h"
#include "base/vec.h"

typedef VEC(struct slice) name_set;

static inline int names_compare(const void *first, const void *second) {
    return slice_order(*(const struct slice *)first, *(const struct slice *)second);
}

static inline void names_sort(name_set *set) {
    if (set->count)
        qsort(set->items, set->count, sizeof *set->items, names_compare);
}

static inline bool names_have(const name_set *set, struct slice name) {
    return set->count && bsearch(&name, set->items, set->count, sizeof name, names_compare);
}
