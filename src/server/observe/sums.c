#include "server/observe/sums.h"

#include "base/alloc.h"

enum { FIRST_CAPACITY = 128 };

static void grow(struct sums *sums) {
    struct sums larger = {.capacity = MAX(sums->capacity * 2, (size_t)FIRST_CAPACITY)};
    larger.entries = alloc_zeroed(larger.capacity * sizeof *larger.entries);
    sums_merge(&larger, sums);
    alloc_free(sums->entries);
    *sums = larger;
}

void sums_add(struct sums *sums, uint64_t key, uint64_t amount) {
    if (sums->count * 2 >= sums->capacity)
        grow(sums);
    for (size_t at = (key ^ key >> 32) * 0x9e3779b97f4a7c15U >> 40;; at++) {
        struct sum *entry = &sums->entries[at & (sums->capacity - 1)];
        if (!entry->key) {
            entry->key = key;
            sums->count++;
        }
        if (entry->key == key) {
            entry->value += amount;
            return;
        }
    }
}

void sums_merge(struct sums *sums, const struct sums *more) {
    for (size_t at = 0; at < more->capacity; at++)
        if (more->entries[at].key)
            sums_add(sums, more->entries[at].key, more->entries[at].value);
}

/* Subtracting one wraps the free entries round to the end. */
static int compare_keys(const void *left, const void *right) {
    uint64_t a = ((const struct sum *)left)->key - 1;
    uint64_t b = ((const struct sum *)right)->key - 1;
    return (a > b) - (a < b);
}

void sums_sort(struct sums *sums) {
    if (sums->count)
        qsort(sums->entries, sums->capacity, sizeof *sums->entries, compare_keys);
}

void sums_free(struct sums *sums) {
    alloc_free(sums->entries);
    *sums = (struct sums){0};
}
