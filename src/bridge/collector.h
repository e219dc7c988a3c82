/* Collects a relay's whole reply in memory, within the limits, so that it can be rewritten. */
#pragma once

#include "bridge/relay.h"

/* Set the first five members. To collect only some replies, also set the next two. */
struct collector {
    struct relay *relay; /* cancelled if the reply is too large */
    size_t max_reply;
    struct claim memory;
    loop_callback *done; /* called once, when the reply is whole or `error` is set */
    void *context;
    bool (*wants)(int status);
    struct sink others; /* receives any reply that `wants` declines; `done` is then not called */

    int status; /* 0 unless a reply is being collected */
    struct headers headers;
    struct buf body;
    struct api_error error;
};

/* Removes the request headers that could bring a reply which is compressed, partial or empty. */
void collector_ask_for_plain_reply(struct headers *headers);

struct sink collector_sink(struct collector *collector);

/* Sends `collector->error` if it is set. Otherwise sends the reply, with `rewritten` (JSON) as its
 * body unless `rewritten` is empty. Frees the collector and `rewritten`. */
void collector_answer(struct collector *collector, struct buf *rewritten, struct sink sink);

void collector_free(struct collector *collector);
