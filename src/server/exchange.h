/* One client request, from its headers to its line in the log. router.c creates it and passes it to
 * one of the routes, which answer through the functions here. */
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
    EXCHANGE_NEW,       /* it may wait here for the body's first bytes, to see if they are JSON */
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
    struct transport *transport; /* for its upstream calls */
    struct target target;
    struct outcome outcome;
    struct claim slots;  /* of max-requests */
    struct claim memory; /* of max-buffered; see exchange_update_memory() */
    struct request_body body;
    size_t upload_buffered; /* the most of a relayed body that has waited for the upstream */
    size_t reply_buffered;  /* what now waits for the client */
    bool is_admitted;       /* it is counted among the requests that share max-buffered */
    bool allows_origin;
    bool stream;
    struct buf model;
    struct buf upstream_request_id;

    struct bridge *bridge;
    struct shadow_job *shadow;
    struct capture_entry *capture; /* NULL unless it is being captured */

    struct relay relay;
    struct rope edited_body;    /* a relayed body, after its model was moved from or to the URL */
    struct collector collector; /* of a relayed reply that must be rewritten */
};

struct exchange *exchange_new(struct worker_context *worker, struct http_request *http);

/* Cancels what still runs, logs and counts the request, and frees it. */
void exchange_finish(struct exchange *exchange, bool client_left);

/* The only place where the state changes. */
void exchange_set_state(struct exchange *exchange, enum exchange_state state);

/* Claims what the exchange now holds from the memory budget, whether it fits or not. The bridge, a
 * stored completion and libcurl's buffers make claims of their own. */
void exchange_update_memory(struct exchange *exchange);

/* Whether memory is left beyond the headroom of running requests. If not, new requests are refused,
 * and the others buffer as little as they can. */
bool exchange_may_buffer(const struct exchange *exchange);

/* Counts the request as one in flight. Returns false, with a 503, if the proxy has no room. */
bool exchange_admit(struct exchange *exchange, struct api_error *error);

/* Counts the request as `count` of those in flight. Returns false, with a 503, if that is too many.
 */
bool exchange_claim_slots(struct exchange *exchange, size_t count, struct api_error *error);

/* Where the reply is written. */
struct sink exchange_sink(struct exchange *exchange);

/* Two of that sink's events, whose context is the exchange. */
void exchange_send_data(void *context, struct slice bytes);
void exchange_send_end(void *context, bool whole);

/* Call when the client has read all that was written, to resume reading from the upstream. */
void exchange_drained(struct exchange *exchange);

/* Answers with the error, and frees it. */
void exchange_fail(struct exchange *exchange, struct api_error *error);

void exchange_add_upstream_headers(struct exchange *exchange, const struct policy *policy,
                                   struct headers *out);
