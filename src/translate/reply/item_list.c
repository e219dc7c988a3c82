#include "translate/reply/item_list.h"

#include "base/hash.h"

/* An event nearly always refers to one of the newest items, so these are searched linearly. Older
 * items are found through the maps. */
enum { NEWEST_ITEMS = 32 };

static void put_position(struct item_list *list, struct map **map, uint64_t key, size_t position) {
    *(size_t *)map_insert(map, &list->arena, key, S(""), sizeof position) = position;
}

static struct item *find_older(const struct item_list *list, struct map *map, uint64_t key) {
    const size_t *position = map_find(map, key, S(""));
    return position ? &list->all.items[*position] : NULL;
}

uint64_t item_id_hash(const json *id) {
    return json_escaped(id).size ? hash_quick(0, json_escaped(id)) : 0;
}

struct item *item_list_add(struct item_list *list, struct item item) {
    if (list->all.count >= NEWEST_ITEMS) {
        size_t position = list->all.count - NEWEST_ITEMS;
        const struct item *aged = &list->all.items[position];
        put_position(list, &list->older_by_id, aged->id_hash, position);
        put_position(list, &list->older_by_index, (uint64_t)aged->output_index, position);
    }
    VEC_PUSH(&list->all, item);
    return VEC_LAST(&list->all);
}

enum match { NO_MATCH, BY_POSITION, BY_ID, CERTAIN };

static enum match rate_match(const struct item *item, int64_t output_index, uint64_t id_hash) {
    bool same_index = item->output_index == output_index;
    bool have_ids = id_hash && item->id_hash;
    if (have_ids && item->id_hash == id_hash)
        return same_index || output_index < 0 ? CERTAIN : BY_ID;
    if (output_index < 0)
        return item->done || have_ids ? NO_MATCH : BY_POSITION;
    return same_index && !(item->done && have_ids) ? BY_POSITION : NO_MATCH;
}

struct search {
    enum item_kind kind;
    int64_t output_index;
    uint64_t id_hash;
    enum match best;
    struct item *found;
};

static void consider(struct search *search, struct item *item) {
    if (!item ||
        (item->kind != search->kind && !(search->kind == ITEM_CALL && item->kind == ITEM_OTHER)))
        return;
    enum match match = rate_match(item, search->output_index, search->id_hash);
    if (match > search->best) {
        search->best = match;
        search->found = item;
    }
}

struct item *item_list_find(const struct item_list *list, enum item_kind kind, int64_t output_index,
                            uint64_t id_hash) {
    struct search search = {kind, output_index, id_hash, NO_MATCH, NULL};
    size_t newest = MIN(list->all.count, NEWEST_ITEMS);
    for (size_t back = 0; search.best != CERTAIN && back < newest; back++)
        consider(&search, VEC_LAST(&list->all) - back);
    if (search.best != CERTAIN) {
        consider(&search, find_older(list, list->older_by_id, id_hash));
        consider(&search, find_older(list, list->older_by_index, (uint64_t)output_index));
    }
    return search.found;
}

struct item *item_list_find_id(const struct item_list *list, enum item_kind kind,
                               uint64_t id_hash) {
    struct item *item = id_hash ? item_list_find(list, kind, -1, id_hash) : NULL;
    return item && item->kind == kind && item->id_hash == id_hash ? item : NULL;
}

size_t item_list_held(const struct item_list *list) {
    return list->all.count * sizeof(struct item) + list->arena.held;
}

void item_list_free(struct item_list *list) {
    arena_free(&list->arena);
    alloc_free(list->all.items);
}
