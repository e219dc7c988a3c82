/* Passes a request and its reply through unchanged, as the bytes arrive. */
#pragma once

#include "bridge/outcome.h"
#include "bridge/sink.h"
#include "upstream/transport.h"

/* Set the first three members. For an upload also set `drained`, which is called with the sink's
 * context. */
struct relay {
    struct transport *transport;
    struct sink sink;
    struct outcome *outcome;
    void (*drained)(void *context);
    struct transfer *transfer; /* NULL unless a request is running */
    bool has_head;
    bool keeps_encoding;
};

/* If the request has an Accept-Encoding header, the sink gets the reply's bytes and
 * Content-Encoding unchanged. Otherwise the sink gets the body decoded. So omit Accept-Encoding if
 * the sink needs to parse the body. */
void relay_start(struct relay *relay, const struct transfer_request *request);

/* Whether the request's body is no longer borrowed. */
bool relay_has_sent_body(const struct relay *relay);

/* These two do nothing unless a request is running. */
void relay_pause(struct relay *relay, bool paused);
void relay_cancel(struct relay *relay);
