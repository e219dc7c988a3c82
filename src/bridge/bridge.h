/* A bridge takes one Chat request through to its Chat reply. It translates the request, sends it
 * once for each of the `n` choices, and translates the reply back. It may adjust and resend a
 * rejected request, or relay the request to the upstream's Chat endpoint. */
#pragma once

#include "bridge/policy.h"
#include "bridge/sink.h"
#include "bridge/state.h"

struct bridge;
struct carry_cache;
struct quirks;
struct store_client;

/* The state that the bridges of all threads share. Any member may be NULL. */
struct bridge_shared {
    struct quirks *quirks;
    struct budget *memory;     /* charged for the request and the reply while they are held */
    struct carry_cache *carry; /* keeps reasoning between turns */
};

struct bridge_params {
    struct transport *transport;
    struct policy policy;
    struct bridge_shared shared;
    struct store_client *store;    /* shares reasoning between replicas; may be NULL */
    struct slice query;            /* for the upstream's URL; may be empty */
    const struct headers *headers; /* sent upstream unchanged; includes the credential */
    struct slice caller;           /* the keys that the client presented, if any */
    struct sink sink;
    struct outcome *outcome; /* filled in until the sink's `end`; must outlive the bridge */
    struct buf *sent;        /* if not NULL, receives the latest body sent to Responses */
};

/* Takes over the contents of `request`, and copies `params`. The sink is first called later, from
 * the loop. Every failure reaches the sink as an error reply or, in a stream, as an error event. */
struct bridge *bridge_start(const struct bridge_params *params, struct chat_request *request);

enum bridge_state bridge_state(const struct bridge *bridge);

/* Stops reading from the upstream while the sink is full. */
void bridge_pause(struct bridge *bridge, bool paused);

/* Cancels any running calls and frees the bridge. Must not be called from inside the sink's
 * callbacks. */
void bridge_free(struct bridge *bridge);
