#include "server/observe/counter_map.h"

#include "base/alloc.h"

enum { FIRST_CAPACITY = 128 };

static void grow(struct counter_map *counters) {
    struct counter_map larger = {.capacity = MAX(counters->capacity * 2, (size_t)FIRST_CAPACITY)};
    larger.entries = alloc_zeroed(larger.capacity * sizeof *larger.entries);
    counter_map_merge(&larger, counters);
    alloc_free(counters->entries);
    *counters = larger;
}

void counter_map_add(struct counter_map *counters, uint64_t key, uint64_t amount) {
    if (counters->count * 2 >= counters->capacity)
        grow(counters);
    for (size_t at = (key ^ key >> 32) * 0x9e3779b97f4a7c15U >> 40;; at++) {
        struct counter *entry = &counters->entries[at & (counters->capacity - 1)];
        if (!entry->key) {
            entry->key = key;
            counters->count++;
        }
        if (entry->key == key) {
            entry->value += amount;
            return;
        }
    }
}

void counter_map_merge(struct counter_map *counters, const struct counter_map *more) {
    for (size_t at = 0; at < more->capacity; at++)
        if (more->entries[at].key)
            counter_map_add(counters, more->entries[at].key, more->entries[at].value);
}

/* Subtracting one turns the free entries' key of 0 into the largest, so they sort last. */
static int compare_keys(const void *left, const void *right) {
    uint64_t a = ((const struct counter *)left)->key - 1;
    uint64_t b = ((const struct counter *)right)->key - 1;
    return (a > b) - (a < b);
}

void counter_map_sort(struct counter_map *counters) {
    if (counters->count)
        qsort(counters->entries, counters->capacity, sizeof *counters->entries, compare_keys);
}

void counter_map_free(struct counter_map *counters) {
    alloc_free(counters->entries);
    *counters = (struct counter_map){0};
}
