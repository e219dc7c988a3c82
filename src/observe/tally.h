/* Sums by key. `{0}` is empty. It allocates only when it meets a new key. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct tally_entry {
    uint64_t key; /* 0 marks a free entry */
    uint64_t sum;
};

struct tally {
    struct tally_entry *entries;
    size_t capacity; /* a power of two */
    size_t count;
};

/* `key` must not be 0. Adding nothing still lists the key. */
void tally_add(struct tally *tally, uint64_t key, uint64_t amount);

void tally_merge(struct tally *tally, const struct tally *more);

/* Puts the `count` entries first, in order of key. All that is left to do then is to free it. */
void tally_sort(struct tally *tally);

void tally_free(struct tally *tally);
