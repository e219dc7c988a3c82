/* Inside bridge/: the one call to the upstream's Chat endpoint, whose reply goes to the client
 * unchanged and as it comes. */
#pragma once

#include "bridge/output.h"
#include "bridge/relay.h"

struct chat_call_events {
    /* The reply is about to be passed on. */
    void (*begun)(void *context, int status);
    /* All of it has been; ending the client's reply is left to the receiver. */
    void (*ended)(void *context, bool whole);
    /* In place of those two, if errors are held back. The receiver may change the error. */
    void (*failed)(void *context, struct api_error *error, const struct headers *headers);
};

struct chat_call;

/* If it `holds_errors`, a reply that is not a 2xx is read whole and not passed on. */
struct chat_call *chat_call_start(struct transport *transport,
                                  const struct transfer_request *request, struct output *output,
                                  bool holds_errors, const struct chat_call_events *events,
                                  void *context);

/* Cancels what still runs, and adds the reply's figures to the outcome. Call it before freeing. */
void chat_call_stop(struct chat_call *call);

struct relay *chat_call_relay(struct chat_call *call);

/* Takes NULL. Of the events, only `failed` may call it, after which its `headers` are gone. */
void chat_call_free(struct chat_call *call);
