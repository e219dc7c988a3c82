/* Takes one Chat request through to its Chat reply: translates it, sends it (once for each choice,
 * and again after a rejection that a change can cure) and translates the reply back; or relays it
 * to the upstream's Chat endpoint. */
#pragma once

#include "bridge/policy.h"
#include "bridge/sink.h"
#include "bridge/state.h"

struct bridge;
struct carry_cache;
struct quirks;
struct store_client;

/* What the bridges of all threads share. Any of them may be NULL. */
struct bridge_shared {
    struct quirks *quirks;
    struct budget *memory;     /* for the request and the reply while they are held */
    struct carry_cache *carry; /* reasoning between turns */
};

struct bridge_params {
    struct transport *transport;
    struct policy policy;
    struct bridge_shared shared;
    struct store_client *store;    /* on the same loop, for carried reasoning; may be NULL */
    struct slice query;            /* for the upstream's URL; may be empty */
    const struct headers *headers; /* sent as they are, the credential among them */
    struct slice caller;           /* the key that the client presented, if any */
    struct sink sink;
    struct outcome *outcome; /* filled in until the sink's end; must outlive the bridge */
    struct buf *sent;        /* if not NULL, is set to each body that goes to Responses */
};

/* Takes the request's contents, and copies the rest. The sink is first called from the loop, never
 * from here; every failure reaches it as an error reply or, in a stream, an error event. */
struct bridge *bridge_start(const struct bridge_params *params, struct chat_request *request);

enum bridge_state bridge_state(const struct bridge *bridge);

/* Stops reading from the upstream while the sink is full. */
void bridge_pause(struct bridge *bridge, bool paused);

/* Cancels what still runs. Call it once, at any time but from inside the sink's events. */
void bridge_free(struct bridge *bridge);
