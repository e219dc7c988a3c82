/* A map from byte strings to values, held in an arena. A NULL pointer is the empty map. */
#pragma once

#include "base/arena.h"

struct slice_map;

/* The value of `key`, or NULL. */
void *slice_map_find(struct slice_map *map, struct slice key);

/* The value of `key`. If there is none, one of `size` zero bytes is added, and the key borrowed. */
void *slice_map_insert(struct slice_map **map, struct arena *arena, struct slice key, size_t size);
