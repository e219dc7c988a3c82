/* A map from (owner, name) to a pointer, used to index the objects of a schema. json_member() is a
 * linear search, which would make work on wide schemas quadratic. `{0}` is empty. */
#pragma once

#include "base/map.h"
#include "json/json.h"

struct lookup {
    struct map *map;
    struct arena arena; /* holds the entries; callers may use it too */
};

/* NULL if nothing is stored. */
const void *lookup_get(const struct lookup *lookup, const void *owner, struct slice name);

/* Copies `name`. Returns false, and changes nothing, if there is an entry already. */
bool lookup_add(struct lookup *lookup, const void *owner, struct slice name, const void *value);

/* In an object, the member called `name`. In an array, the string element equal to `name`. */
const json *lookup_name(struct lookup *lookup, const json *container, struct slice name);

/* The target under `root` of a "$ref" such as "#/$defs/node"; NULL if there is none. */
const json *lookup_ref(struct lookup *lookup, const json *root, const json *ref);

void lookup_free(struct lookup *lookup);
