#include "observe/tally.h"

#include "base/alloc.h"

enum { FIRST_CAPACITY = 128 };

static void grow(struct tally *tally) {
    struct tally larger = {.capacity = MAX(tally->capacity * 2, (size_t)FIRST_CAPACITY)};
    larger.entries = alloc_zeroed(larger.capacity * sizeof *larger.entries);
    tally_merge(&larger, tally);
    free(tally->entries);
    *tally = larger;
}

void tally_add(struct tally *tally, uint64_t key, uint64_t amount) {
    if (tally->count * 2 >= tally->capacity)
        grow(tally);
    for (size_t at = (key ^ key >> 32) * 0x9e3779b97f4a7c15U >> 40;; at++) {
        struct tally_entry *entry = &tally->entries[at & (tally->capacity - 1)];
        if (!entry->key) {
            entry->key = key;
            tally->count++;
        }
        if (entry->key == key) {
            entry->sum += amount;
            return;
        }
    }
}

void tally_merge(struct tally *tally, const struct tally *more) {
    for (size_t at = 0; at < more->capacity; at++)
        if (more->entries[at].key)
            tally_add(tally, more->entries[at].key, more->entries[at].sum);
}

/* Subtracting one wraps the free entries round to the end. */
static int compare_keys(const void *left, const void *right) {
    uint64_t a = ((const struct tally_entry *)left)->key - 1;
    uint64_t b = ((const struct tally_entry *)right)->key - 1;
    return (a > b) - (a < b);
}

void tally_sort(struct tally *tally) {
    if (tally->count)
        qsort(tally->entries, tally->capacity, sizeof *tally->entries, compare_keys);
}

void tally_free(struct tally *tally) {
    free(tally->entries);
    *tally = (struct tally){0};
}
