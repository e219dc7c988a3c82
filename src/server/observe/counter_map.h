/* A hash map from 64-bit keys to counters. `{0}` is empty. Only a new key can make it allocate. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct counter {
    uint64_t key; /* 0 marks a free entry */
    uint64_t value;
};

struct counter_map {
    struct counter *entries;
    size_t capacity; /* a power of two */
    size_t count;
};

/* `key` must not be 0. An amount of 0 still creates the entry. */
void counter_map_add(struct counter_map *counters, uint64_t key, uint64_t amount);

void counter_map_merge(struct counter_map *counters, const struct counter_map *more);

/* Moves the used entries to the front, in order of key. Nothing may be added afterwards. */
void counter_map_sort(struct counter_map *counters);

void counter_map_free(struct counter_map *counters);
