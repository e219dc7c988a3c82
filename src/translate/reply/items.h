/* Tracks the output items of one response, and passes on their tool calls and images. channel.h
 * handles their text. */
#pragma once

#include "translate/reply/item_list.h"

/* Set `context` and leave the rest zero. */
struct items {
    struct item_context context;
    struct item_list list;
    size_t messages;
    size_t calls;
    bool has_reasoning;
    /* The type of an item that the client must act on but Chat cannot express. */
    const char *inexpressible;
};

/* These take the events `output_item.added`, `content_part.added` and `output_item.done`. */
void items_added(struct items *items, const json *event);
void items_part_added(struct items *items, const json *event);
struct item *items_done(struct items *items, const json *event);

/* The item that a text channel's event refers to. NULL for the arguments of a call that has not
 * been passed on yet; the call's `done` event will bring those arguments. */
struct item *items_find_for_channel(struct items *items, const json *event, enum channel channel);

/* How well the text passed on for a message or call agrees with the item's latest complete copy. */
enum agreement item_agreement(const struct item *item);

size_t items_held(const struct items *items);
void items_free(struct items *items);

/* The rest is for final_output.c. */

enum item_kind items_kind_of(struct items *items, const json *value);
bool message_is_blank(const json *value);
struct item *items_add(struct items *items, enum item_kind kind, int64_t output_index,
                       uint64_t id_hash);

/* Takes a complete copy of an item, and passes on whatever has not been passed on yet. */
void items_finish_item(struct items *items, struct item *item, const json *value,
                       enum whole_source source);

/* Passes on the held text of any item that never arrived complete. */
void items_end(struct items *items);
