/* Private to bridge/: the request on its way to the upstream. It is freed as soon as no resend is
 * possible, since a request can be large and a stream can last long. */
#pragma once

#include "bridge/bridge.h"
#include "bridge/calls.h"
#include "bridge/remedy.h"

struct outbound {
    struct chat_request request;
    struct endpoint endpoint;
    struct buf query;
    struct buf caller;
    bool has_clients_credential; /* `headers` has the client's key, not one that the proxy holds */
    struct headers headers;
    struct request_options options; /* for the next translation */
    struct api_error error;         /* of the latest translation, or the latest rejection */
    struct headers error_headers;
    bool needs_chat;      /* the latest translation for Responses had a refused field */
    bool is_server_known; /* its kind is given by its host name or `server`, or was asked for */
    char *renaming_rule;  /* the pattern of the rule that has replaced the model, or NULL */

    /* Keys in the table of quirks. */
    uint64_t upstream_key;
    uint64_t server_key; /* the upstream and the model, since a gateway fronts many servers */
    uint64_t callers_server_key; /* the upstream, the model and the caller */
    uint64_t model_key;          /* the upstream, the model, the caller and the reasoning effort */

    struct buf url;
};

/* Takes over the contents of `request`. */
struct outbound *outbound_new(const struct bridge_params *params, struct chat_request *request);
void outbound_free(struct outbound *outbound);

/* Whether the request sets a reasoning effort other than none. */
bool outbound_asks_for_effort(const struct outbound *outbound);

/* The memory that the request holds, in bytes. */
size_t outbound_size(const struct outbound *outbound);

/* Appends the request's scope: bytes that identify the upstream and the caller. Carried reasoning
 * is restored only to a request with the same scope. */
void outbound_write_scope(const struct outbound *outbound, struct buf *out);

/* Reads a rejected call's error into `error` and `error_headers`, and chooses a remedy. */
struct remedy outbound_take_rejection(struct outbound *outbound, const struct translation *sent,
                                      const struct upstream_call *call);

/* If a rule has renamed the model, appends the rule's name and some advice to the error's
 * message. */
void outbound_explain_renaming(struct outbound *outbound, struct api_error *error);

/* For a request that cannot be translated and that the Chat endpoint has rejected too: appends that
 * `rejection` to `outbound->error`. */
void outbound_explain_chat_rejection(struct outbound *outbound, const struct api_error *rejection);

/* Call when the request goes to Chat, since `outcome->changes` still describes the unused Responses
 * request. Replaces that list with `sent->changes` plus the fields that forced the move to Chat. */
void outbound_report_chat_route(const struct outbound *outbound, const struct translation *sent,
                                struct outcome *outcome);

/* These build the upstream call, which points into the arguments. `is_only_call` is false for a
 * resend, and for n > 1. */
struct transfer_request outbound_to_responses(struct outbound *outbound,
                                              const struct translation *translation,
                                              bool is_only_call);
struct transfer_request outbound_to_chat(struct outbound *outbound,
                                         const struct translation *translation, bool is_only_call);
