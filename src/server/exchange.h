/* One client request, from its headers to its line in the log. exchange.c owns it; chat.c,
 * passthrough.c and local.c each serve one kind. */
#pragma once

#include "bridge/bridge.h"
#include "bridge/relay.h"
#include "bridge/stored.h"
#include "server/request_body.h"
#include "server/target.h"
#include "server/worker.h"

struct exchange {
    struct worker *worker;
    struct http_call *call;
    struct target target;
    struct outcome outcome;
    struct claim slots; /* among the requests in flight */
    struct claim body_memory;
    struct claim reply_memory; /* for what waits for the client */
    struct gather gather;
    bool collects; /* the body is gathered, not passed on as it comes */
    bool has_whole_body;
    bool ended;
    bool allows_origin;
    bool stream;
    struct buf model;
    struct buf upstream_request_id;

    struct bridge *bridge;
    struct shadow_job *shadow;

    struct relay relay;
    struct rope edited_body; /* a relayed one whose model has had to move */
    struct stored stored;
};

/* The events of http.h. The context is the worker. */
void exchange_begin(void *context, struct http_call *call);
void exchange_data(struct http_call *call, struct slice bytes);
void exchange_complete(struct http_call *call);
void exchange_too_slow(struct http_call *call);
void exchange_drained(struct http_call *call);
void exchange_finish(struct http_call *call, bool client_left);

/* The way to the client. */
struct sink exchange_sink(struct exchange *exchange);

/* Answers with the error, and frees it. */
void exchange_refuse(struct exchange *exchange, struct api_error *error);

/* Appends the headers for a request to the upstream. */
void exchange_upstream_headers(struct exchange *exchange, const struct policy *policy,
                               struct headers *out);

/* chat.c: once the body is parsed. */
void chat_serve(struct exchange *exchange);

/* passthrough.c: other API routes, and stored completions. */
bool passthrough_needs_body(const struct exchange *exchange);
void passthrough_serve(struct exchange *exchange);
void passthrough_upload(struct exchange *exchange, struct slice bytes);

/* local.c: what the proxy answers by itself. Returns false for a request that is not one of those.
 */
bool local_serve(struct exchange *exchange);
