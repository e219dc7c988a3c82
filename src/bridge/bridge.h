/* One Chat request, seen through to its Chat reply: translated, sent (n times, or again after a 400
 * that it can mend) and translated back; or handed to the old endpoint. */
#pragma once

#include "bridge/outcome.h"
#include "bridge/sink.h"
#include "translate/request/request.h"
#include "upstream/endpoint.h"
#include "upstream/transfer.h"

struct bridge;
struct budget;
struct carry_cache;
struct quirks;

/* `{0}` translates with the defaults and remembers nothing. */
struct bridge_options {
    enum loss_policy loss;
    enum upstream_form form;
    bool chat_fallback;    /* a Chat-only model is served by the old endpoint */
    int64_t heartbeat;     /* the longest silence towards a streaming client; 0 for no limit */
    int64_t stop_wait;     /* how long usage is waited for after an emulated stop; 0 for no limit */
    size_t max_reply;      /* bytes of an upstream reply that may be held; 0 for no limit */
    struct quirks *quirks; /* what models have rejected, shared by threads; may be NULL */
    struct budget *memory; /* for the request and the reply while they are held; likewise */
    struct carry_cache *carry; /* reasoning between tool calls, likewise */
};

struct bridge_call {
    struct pool *pool;
    const struct bridge_options *options;
    enum route route; /* ROUTE_RESPONSES or ROUTE_CHAT */
    const struct endpoint *endpoint;
    struct slice query;            /* for the upstream's URL; may be empty */
    const struct headers *headers; /* sent as they are, the credential among them */
    struct slice caller;           /* tells apart clients that share the upstream's credential */
    struct sink sink;
    struct outcome *outcome; /* filled in until the sink's end; must outlive the bridge */
};

/* Takes the request's contents, and copies the call. The sink is first called from the loop, never
 * from here; every failure reaches it as an error reply or, in a stream, an error event. */
struct bridge *bridge_start(const struct bridge_call *call, struct chat_request *request);

/* Holds the upstream back while the sink is full. */
void bridge_pause(struct bridge *bridge, bool paused);

/* Cancels what still runs. Call it once, at any time but from inside the sink's events. */
void bridge_free(struct bridge *bridge);
