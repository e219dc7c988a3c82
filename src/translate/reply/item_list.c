#include "translate/reply/item_list.h"

#include <search.h>

#include "base/hash.h"

/* An event is nearly always about one of the newest items, which are searched one by one. */
enum { NEWEST_ITEMS = 32, TREE_NODE_SIZE = 32 };

struct key {
    bool is_id;
    uint64_t value; /* an id's hash, or an output index */
    size_t position;
};

static int compare_keys(const void *first, const void *second) {
    const struct key *a = first;
    const struct key *b = second;
    if (a->is_id != b->is_id)
        return a->is_id - b->is_id;
    return (a->value > b->value) - (a->value < b->value);
}

static void put_older(struct item_list *list, struct key key) {
    struct key *copy = arena_alloc(&list->keys, sizeof *copy);
    *copy = key;
    struct key **kept = alloc_checked(tsearch(copy, &list->older, compare_keys));
    (*kept)->position = key.position;
}

static struct item *find_older(const struct item_list *list, struct key key) {
    struct key **kept = tfind(&key, &list->older, compare_keys);
    return kept ? &list->all.items[(*kept)->position] : NULL;
}

uint64_t item_id_hash(const json *id) {
    return json_escaped(id).size ? hash_quick(0, json_escaped(id)) : 0;
}

struct item *item_list_add(struct item_list *list, struct item item) {
    if (list->all.count >= NEWEST_ITEMS) {
        size_t position = list->all.count - NEWEST_ITEMS;
        const struct item *aged = &list->all.items[position];
        put_older(list, (struct key){true, aged->id_hash, position});
        put_older(list, (struct key){false, (uint64_t)aged->output_index, position});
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
        consider(&search, find_older(list, (struct key){.is_id = true, .value = id_hash}));
        consider(&search, find_older(list, (struct key){.value = (uint64_t)output_index}));
    }
    return search.found;
}

struct item *item_list_find_id(const struct item_list *list, enum item_kind kind,
                               uint64_t id_hash) {
    struct item *item = id_hash ? item_list_find(list, kind, -1, id_hash) : NULL;
    return item && item->kind == kind && item->id_hash == id_hash ? item : NULL;
}

size_t item_list_held(const struct item_list *list) {
    size_t keys = list->keys.held / sizeof(struct key);
    return list->all.count * sizeof(struct item) + list->keys.held + keys * TREE_NODE_SIZE;
}

static void leave_key_to_arena(void *key) {
    (void)key;
}

void item_list_free(struct item_list *list) {
    tdestroy(list->older, leave_key_to_arena);
    arena_free(&list->keys);
    alloc_free(list->all.items);
}
