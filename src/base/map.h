/* A map held in an arena. A NULL pointer is the empty map. A key is a number together with a byte
 * string; a caller that needs only one of the two passes 0 or an empty string for the other. */
#pragma once

#include "base/arena.h"

struct map;

/* The key's value, or NULL. */
void *map_find(struct map *map, uint64_t number, struct slice text);

/* The key's value. If there is none, a value of `size` zero bytes is added, and `text` is borrowed.
 * Values never move. */
void *map_insert(struct map **map, struct arena *arena, uint64_t number, struct slice text,
                 size_t size);
