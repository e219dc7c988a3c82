/* A digital search tree. It branches on the bits of a key's hash and then on those of the key, so
 * that a search is no deeper than its key is long, even if keys were chosen to collide. */
#include "translate/slice_map.h"

#include "base/hash.h"

enum { BRANCH_BITS = 2, BRANCHES = 1 << BRANCH_BITS, HASH_BITS = 64 };

struct slice_map {
    struct slice_map *children[BRANCHES];
    uint64_t hash;
    struct slice key;
    uint64_t value[];
};

static size_t branch(uint64_t hash, struct slice key, size_t bit) {
    if (bit < HASH_BITS)
        return (hash >> bit) % BRANCHES;
    size_t at = (bit - HASH_BITS) / 8;
    return at < key.size ? (size_t)((unsigned char)key.data[at] >> bit % 8) % BRANCHES : 0;
}

/* The link that points to the key's node, or the NULL where that belongs. */
static struct slice_map **locate(struct slice_map **link, uint64_t hash, struct slice key) {
    for (size_t bit = 0; *link && !((*link)->hash == hash && slice_equal((*link)->key, key));
         bit += BRANCH_BITS)
        link = &(*link)->children[branch(hash, key, bit)];
    return link;
}

void *slice_map_find(struct slice_map *map, struct slice key) {
    struct slice_map *node = *locate(&map, hash_quick(0, key), key);
    return node ? node->value : NULL;
}

void *slice_map_insert(struct slice_map **map, struct arena *arena, struct slice key, size_t size) {
    uint64_t hash = hash_quick(0, key);
    struct slice_map **link = locate(map, hash, key);
    if (!*link) {
        *link = arena_alloc(arena, sizeof **link + size);
        **link = (struct slice_map){.hash = hash, .key = key};
        memset((*link)->value, 0, size);
    }
    return (*link)->value;
}
