/* A map held in an arena. A NULL pointer is the empty map. A key is a number together with a byte
 * string; a caller that needs only one of the two passes 0 or an empty string for the other. */
#pragma once

#include "base/arena.h"

struct map;

/* The key's value, or NULL. */
void *map_find(struct map *map, uint64_t number, struct slice text);

/* Returns the key's value. If the key is new, adds it with a value of `size` zero bytes; the map
 * then points to `text` without copying it. Values never move. */
void *map_insert(struct map **map, struct arena *arena, uint64_t number, struct slice text,
                 size_t size);
