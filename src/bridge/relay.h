/* A request and its reply, passed through untouched and as they come. */
#pragma once

#include "bridge/outcome.h"
#include "bridge/sink.h"
#include "upstream/transport.h"

/* Set the first three members and, for an upload, `drained`, which is given the sink's context. */
struct relay {
    struct transport *transport;
    struct sink sink;
    struct outcome *outcome;
    void (*drained)(void *context);
    struct transfer *transfer; /* NULL when nothing runs */
    bool has_head;
    bool keeps_encoding;
};

/* If the request has an Accept-Encoding header, the sink gets the reply's bytes and
 * Content-Encoding as they came. Leave that header out for a sink that reads the body, which then
 * gets it decoded. */
void relay_start(struct relay *relay, const struct transfer_request *request);

/* Whether the request's body is no longer borrowed. */
bool relay_has_sent_body(const struct relay *relay);

/* These two do nothing if nothing runs. */
void relay_pause(struct relay *relay, bool paused);
void relay_cancel(struct relay *relay);
