/* Private to bridge/: the calls to the upstream's /responses, one for each choice. */
#pragma once

#include "upstream/transport.h"

enum call_state {
    CALL_UNSENT,
    CALL_WAITING, /* for the upstream's status */
    CALL_READING_ERROR,
    CALL_REJECTED, /* the upstream has not run the model, so the call may be sent again */
    CALL_ACCEPTED, /* accepted, or failed in such a way that the model may have run */
};

struct upstream_call {
    struct calls *all;
    enum call_state state;
    struct transfer *transfer; /* NULL unless the call is running */
    int status;
    struct headers error_headers;
    struct buf error_body;
};

struct call_events {
    void (*accepted)(void *context, const struct headers *headers);
    /* The call was answered with an error. Its `status`, `error_headers` and `error_body` are
     * set. */
    void (*rejected)(void *context, const struct upstream_call *call);
    /* Each piece of an accepted call's reply, then its end. `failure` is NULL if it was whole. */
    void (*data)(void *context, size_t choice, struct slice bytes);
    void (*end)(void *context, size_t choice, const struct api_error *failure);
};

/* Set the first three members and leave the rest zero. */
struct calls {
    struct transport *transport;
    const struct call_events *events;
    void *context;
    struct upstream_call *items;
    size_t count;
    bool paused;
};

/* Sends those of the `count` calls that are unsent or rejected. Returns how many it sent. */
unsigned calls_send(struct calls *calls, size_t count, const struct transfer_request *request);

/* Whether any call is still waiting for its status or error body, or is still sending the
 * request. */
bool calls_are_pending(const struct calls *calls);

/* The first call in that state, or NULL. */
const struct upstream_call *calls_find(const struct calls *calls, enum call_state state);

void calls_pause(struct calls *calls, bool paused);

/* Stops reading a choice. If the reply `is_complete`, the connection is kept for reuse. */
void calls_stop(struct calls *calls, size_t choice, bool is_complete);

/* Cancels any running calls. */
void calls_free(struct calls *calls);
