/* The output items of one response. Works out which item each event is about, and passes on its
 * tool call, reasoning item or image. Text is left to channel.h. */
#pragma once

#include "translate/reply/channel.h"

/* Set `context` and leave the rest zero. */
struct items {
    struct item_context context;
    VEC(struct item) list;
    size_t messages;
    size_t calls;
    bool has_reasoning;
    const char *inexpressible; /* the type of an item for the client that Chat cannot express */
};

/* These take the events `response.output_item.added` and `response.output_item.done`. */
void items_added(struct items *items, const json *event);
void items_done(struct items *items, const json *event);

/* The item that an event of a text channel is about. NULL for arguments whose call has not been
 * passed on yet; the call's `done` event will bring them. */
struct item *items_find_for_channel(struct items *items, const json *event, enum channel channel);

/* Takes the final `output`, which is all that a reply has if it is not streamed. */
void items_finish(struct items *items, const json *output);
