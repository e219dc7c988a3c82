/* Inside bridge/: the request on its way to the upstream. It is kept only while it may have to be
 * sent again, since it can be large and a stream can last long. */
#pragma once

#include "bridge/bridge.h"
#include "bridge/calls.h"
#include "bridge/remedy.h"

struct outbound {
    struct chat_request request;
    struct endpoint endpoint;
    struct buf query;
    struct buf caller;
    bool has_clients_credential; /* in `headers`, and not a key that the proxy holds */
    struct headers headers;
    struct request_options options; /* for the next translation */
    struct api_error error;         /* of the latest translation, or the latest rejection */
    struct headers error_headers;
    bool needs_chat;      /* by the latest translation for Responses */
    bool is_server_known; /* by its host, by an option or by asking */
    char *renaming_rule;  /* the pattern of the rule that has replaced the model, or NULL */

    /* Keys in the table of quirks. */
    uint64_t upstream_key;
    uint64_t server_key;         /* the upstream and the model, since a gateway has many servers */
    uint64_t callers_server_key; /* those and the caller */
    uint64_t model_key;          /* those and the reasoning effort */

    struct buf url;
};

/* Takes the request's contents. */
struct outbound *outbound_new(const struct bridge_params *params, struct chat_request *request);
void outbound_free(struct outbound *outbound);

/* Whether the request sets a reasoning effort other than none. */
bool outbound_asks_for_effort(const struct outbound *outbound);

/* The bytes that it holds. */
size_t outbound_size(const struct outbound *outbound);

/* Appends what identifies the upstream and the caller. Carried reasoning goes back only
 * to a request for which this is the same. */
void outbound_write_scope(const struct outbound *outbound, struct buf *out);

/* Reads a rejected call's error into `error` and `error_headers`, and says what can be done. */
struct remedy outbound_take_rejection(struct outbound *outbound, const struct translation *sent,
                                      const struct call *call);

/* Appends to an error's message which rule has renamed the model, if any, and what to do. */
void outbound_explain_renaming(struct outbound *outbound, struct api_error *error);

/* For a request that cannot be translated: appends Chat's rejection of it to `error`. */
void outbound_explain_chat_rejection(struct outbound *outbound, const struct api_error *rejection);

/* For a request that goes to the Chat endpoint. Replaces the outcome's changes, which describe the
 * unused translation, with those of what is `sent` and the fields that sent the request there. */
void outbound_report_chat_route(const struct outbound *outbound, const struct translation *sent,
                                struct outcome *outcome);

/* These borrow from their arguments. `is_only_call` is false for a resend, and for n > 1. */
struct transfer_request outbound_to_responses(struct outbound *outbound,
                                              const struct translation *translation,
                                              bool is_only_call);
struct transfer_request outbound_to_chat(struct outbound *outbound,
                                         const struct translation *translation, bool is_only_call);
