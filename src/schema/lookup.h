/* Indexes of the objects and arrays in a schema or value, each built on first use. json_member() is
 * a linear search, which would make work on wide schemas quadratic. `{0}` is empty. */
#pragma once

#include "base/map.h"
#include "json/json.h"

struct lookup {
    struct map *indexes; /* for each container, a map of its items */
    struct arena arena;  /* holds the maps; callers may use it too */
};

/* The slot that `*map` has for a JSON node. A new slot is `size` bytes of zeros. */
static inline void *node_slot(struct lookup *lookup, struct map **map, const json *node,
                              size_t size) {
    return map_insert(map, &lookup->arena, (uintptr_t)node, S(""), size);
}

/* In an object, the member called `name`. In an array, the string element equal to `name`. */
const json *lookup_name(struct lookup *lookup, const json *container, struct slice name);

/* The target under `root` of a "$ref" such as "#/$defs/node"; NULL if there is none. */
const json *lookup_ref(struct lookup *lookup, const json *root, const json *ref);

void lookup_free(struct lookup *lookup);
