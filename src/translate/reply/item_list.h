/* The output items of one response, and the lookup of the item that an event refers to. The lookup
 * must allow for servers' habits: Copilot changes ids between events, llama.cpp gives no index, and
 * some servers give every item the same index or the same id. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "translate/reply/channel.h"

/* `{0}` is empty. */
struct item_list {
    VEC(struct item) all;
    struct map *older_by_id; /* both map to positions in `all`, and omit the newest items */
    struct map *older_by_index;
    struct arena arena;
};

uint64_t item_id_hash(const json *id);

/* Appends an item, which invalidates pointers to the other items. */
struct item *item_list_add(struct item_list *list, struct item item);

/* The best match for an event's `output_index` (-1 for none) and id, or NULL. */
struct item *item_list_find(const struct item_list *list, enum item_kind kind, int64_t output_index,
                            uint64_t id_hash);

/* The newest item with that id, or NULL. */
struct item *item_list_find_id(const struct item_list *list, enum item_kind kind, uint64_t id_hash);

size_t item_list_held(const struct item_list *list);
void item_list_free(struct item_list *list);
