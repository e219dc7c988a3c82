/* A digital search tree. It branches on the bits of a key's hash, and then on the bits of the key's
 * text, so the depth is bounded by the key's length even if hashes were chosen to collide.
 *
 * A key's number is only the seed of the hash, and need not be stored: for one text, no two seeds
 * give the same hash. */
#include "base/map.h"

#include "base/hash.h"

enum { BRANCH_BITS = 2, BRANCHES = 1 << BRANCH_BITS };

struct map {
    struct map *children[BRANCHES];
    uint64_t hash;
    struct slice text;
    uint64_t value[];
};

static bool ends_search(const struct map *node, uint64_t hash, struct slice text) {
    return !node || (node->hash == hash && slice_equal(node->text, text));
}

/* The link that points to the key's node, or the NULL link where that node belongs. */
static inline struct map **locate(struct map **link, uint64_t hash, struct slice text) {
    for (uint64_t path = hash; path; path >>= BRANCH_BITS) {
        if (ends_search(*link, hash, text))
            return link;
        link = &(*link)->children[path % BRANCHES];
    }
    for (size_t bit = 0; !ends_search(*link, hash, text); bit += BRANCH_BITS) {
        size_t byte = bit / 8 < text.size ? (unsigned char)text.data[bit / 8] : 0;
        link = &(*link)->children[(byte >> bit % 8) % BRANCHES];
    }
    return link;
}

void *map_find(struct map *map, uint64_t number, struct slice text) {
    struct map *node = *locate(&map, hash_quick(number, text), text);
    return node ? node->value : NULL;
}

void *map_insert(struct map **map, struct arena *arena, uint64_t number, struct slice text,
                 size_t size) {
    uint64_t hash = hash_quick(number, text);
    struct map **link = locate(map, hash, text);
    if (!*link) {
        *link = arena_alloc(arena, sizeof **link + size);
        **link = (struct map){.hash = hash, .text = text};
        memset((*link)->value, 0, size);
    }
    return (*link)->value;
}
