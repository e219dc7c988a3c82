/* Where an HTTP reply goes: to a client, or into a comparison. */
#pragma once

#include "base/headers.h"
#include "json/api_error.h"

struct sink_events {
    /* Called once. `length` is the body's length, or UNKNOWN_LENGTH. */
    void (*head)(void *context, int status, const struct headers *headers, int64_t length);
    void (*data)(void *context, struct slice bytes);
    /* The last call. `whole` is false if a relayed body was cut off. */
    void (*end)(void *context, bool whole);
};

struct sink {
    const struct sink_events *events;
    void *context;
};

/* Sends a whole reply. `headers` may be NULL. Sets Content-Type in the headers, unless
 * `content_type` is NULL. */
void sink_send(struct sink sink, int status, struct headers *headers, const char *content_type,
               struct slice body);
void sink_send_error(struct sink sink, const struct api_error *error, struct headers *headers);
