/* An exchange is one client request, from its headers to its line in the log. router.c creates the
 * exchange and passes it to one of the routes, which answer through the functions here. */
#pragma once

#include "bridge/bridge.h"
#include "bridge/collector.h"
#include "server/http/http.h"
#include "server/observe/traces/trace.h"
#include "server/request_body.h"
#include "server/shared.h"
#include "server/target.h"

/*   NEW ─▶ READING ─▶ PARSING ─▶ SERVING ─▶ ANSWERED
 *    └───▶ UPLOADING ──────────────┘
 *
 * An error, or an early reply, leads to ANSWERED from any state. */
enum exchange_state {
    EXCHANGE_NEW,       /* may wait here for the body's first bytes, to see whether they are JSON */
    EXCHANGE_READING,   /* the body is being collected in memory */
    EXCHANGE_PARSING,   /* perhaps on another thread */
    EXCHANGE_UPLOADING, /* the body is being relayed as it arrives */
    EXCHANGE_SERVING,   /* the whole request has been handed to the bridge or the relay */
    EXCHANGE_ANSWERED,  /* the whole reply is written, though the client may not have read it */
};

struct exchange {
    enum exchange_state state;
    struct worker_context *worker;
    struct http_request *http;
    struct trace *trace;         /* NULL unless the request is traced */
    struct transport *transport; /* makes this request's upstream calls */
    struct target target;
    struct outcome outcome;
    struct claim slots;  /* this request's share of max-requests */
    struct claim memory; /* its share of max-buffered; see exchange_update_memory() */
    struct request_body body;
    size_t upload_buffered; /* the peak number of relayed body bytes waiting for the upstream */
    size_t reply_buffered;  /* reply bytes now waiting for the client */
    bool is_admitted;       /* counted among the requests that share max-buffered */
    bool allows_origin;
    bool stream;
    struct buf model;
    struct buf upstream_request_id;

    struct bridge *bridge;
    struct shadow_job *shadow;
    struct capture_entry *capture; /* NULL unless the request is being captured */

    struct relay relay;
    struct rope edited_body;    /* the body to relay, if it was parsed; its model may be edited */
    struct collector collector; /* collects a relayed reply that must be rewritten */
};

struct exchange *exchange_new(struct worker_context *worker, struct http_request *http);

/* Cancels any upstream calls, logs and counts the request, and frees the exchange. */
void exchange_finish(struct exchange *exchange, bool client_left);

/* The only place where the state changes. */
void exchange_set_state(struct exchange *exchange, enum exchange_state state);

/* Counts the bytes that the exchange now holds against max-buffered, even if they exceed that
 * limit. The bridge, `collector` and libcurl's buffers are counted separately. */
void exchange_update_memory(struct exchange *exchange);

/* Whether the memory budget has room, beyond the headroom reserved for running requests. Without
 * room, new requests are refused, and running requests buffer as little as possible. */
bool exchange_may_buffer(const struct exchange *exchange);

/* Counts the request as in flight. Returns false, with a 503 in `error`, if max-requests or
 * max-buffered is reached. */
bool exchange_admit(struct exchange *exchange, struct api_error *error);

/* Sets this request's share of max-requests to `count` slots. Returns false, with a 503 in `error`,
 * if too few are free. */
bool exchange_claim_slots(struct exchange *exchange, size_t count, struct api_error *error);

/* The sink that sends a reply to this exchange's client. */
struct sink exchange_sink(struct exchange *exchange);

/* Call when the client has read everything written so far. Resumes reading from the upstream. */
void exchange_drained(struct exchange *exchange);

/* Answers with `error`, and frees `error`. */
void exchange_fail(struct exchange *exchange, struct api_error *error);

void exchange_add_upstream_headers(struct exchange *exchange, const struct policy *policy,
                                   struct headers *out);

/* Appends the client's query, without any key that the policy's server must not see. Azure's
 * api-version parameter is left out unless `with_version` is set. */
void exchange_add_upstream_query(const struct exchange *exchange, const struct policy *policy,
                                 bool with_version, struct buf *out);
