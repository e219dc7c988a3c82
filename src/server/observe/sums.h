/* Sums by key. `{0}` is empty. It allocates only when it meets a new key. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sum {
    uint64_t key; /* 0 marks a free entry */
    uint64_t value;
};

struct sums {
    struct sum *entries;
    size_t capacity; /* a power of two */
    size_t count;
};

/* `key` must not be 0. Adding nothing still lists the key. */
void sums_add(struct sums *sums, uint64_t key, uint64_t amount);

void sums_merge(struct sums *sums, const struct sums *more);

/* Puts the `count` entries first, in order of key. All that is left to do then is to free it. */
void sums_sort(struct sums *sums);

void sums_free(struct sums *sums);
