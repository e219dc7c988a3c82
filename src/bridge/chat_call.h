/* Inside bridge/: the one call to the upstream's Chat endpoint, whose reply is relayed to the
 * client unchanged, as it arrives. */
#pragma once

#include "bridge/output.h"
#include "bridge/relay.h"

struct chat_call_events {
    /* The reply is about to be passed on. */
    void (*begun)(void *context, int status);
    /* The whole reply has been passed on. The callback must end the client's reply. */
    void (*ended)(void *context, bool whole);
    /* Called instead of `begun` and `ended` for an error that was held back. The callback may
     * change the error. */
    void (*failed)(void *context, struct api_error *error, const struct headers *headers);
};

struct chat_call;

/* With `holds_errors`, a reply that is not a 2xx is collected and given to `failed`, not
 * relayed. */
struct chat_call *chat_call_start(struct transport *transport,
                                  const struct transfer_request *request, struct output *output,
                                  bool holds_errors, const struct chat_call_events *events,
                                  void *context);

/* Cancels the call if it is running, and adds the reply's usage and finish reasons to the outcome.
 * Call before chat_call_free(). */
void chat_call_stop(struct chat_call *call);

struct relay *chat_call_relay(struct chat_call *call);

/* Accepts NULL. Of the callbacks, only `failed` may call this, which invalidates its `headers`. */
void chat_call_free(struct chat_call *call);
