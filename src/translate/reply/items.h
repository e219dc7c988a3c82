/* The output items of one response: passes on each one's tool call or image. Text is left to
 * channel.h. */
#pragma once

#include "translate/reply/item_list.h"

/* Set `context` and leave the rest zero. */
struct items {
    struct item_context context;
    struct item_list list;
    size_t messages;
    size_t calls;
    bool has_reasoning;
    const char *inexpressible; /* the type of an item for the client that Chat cannot express */
};

/* These take the events `output_item.added`, `content_part.added` and `output_item.done`. */
void items_added(struct items *items, const json *event);
void items_part_added(struct items *items, const json *event);
struct item *items_done(struct items *items, const json *event);

/* The item that an event of a text channel is about. NULL for arguments whose call has not been
 * passed on yet; the call's `done` event will bring them. */
struct item *items_find_for_channel(struct items *items, const json *event, enum channel channel);

/* How well what was passed on of a message or a call agrees with its latest whole form. */
enum agreement item_agreement(const struct item *item);

size_t items_held(const struct items *items);
void items_free(struct items *items);

/* The rest is for final_output.c. */

enum item_kind items_kind_of(struct items *items, const json *value);
bool message_is_blank(const json *value);
struct item *items_add(struct items *items, enum item_kind kind, int64_t output_index,
                       uint64_t id_hash);

/* Passes on what is new in an item that has come whole. */
void items_finish_item(struct items *items, struct item *item, const json *value,
                       enum whole_source source);

/* Passes on what there is of the items that never came whole. */
void items_end(struct items *items);
