/* Applies the configuration to a request. `serve`, `translate`, `check`, `compare` and shadowing
 * all use these functions, so they cannot disagree. */
#pragma once

#include "bridge/canary.h"
#include "bridge/outcome.h"
#include "bridge/servers.h"
#include "config/config.h"
#include "upstream/pool.h"

/* `{0}` translates with the defaults, and has no limits. */
struct bridge_options {
    struct request_options translation;
    int64_t heartbeat; /* the longest that a client's stream may stay silent */
    int64_t stop_wait; /* the longest wait for usage after the proxy has cut a reply */
    size_t max_reply;  /* bytes of an upstream reply that may be held */
};

enum credential {
    CREDENTIAL_CLIENTS, /* whatever the client sent */
    CREDENTIAL_HELD,    /* the policy's `key`; the client's credentials are removed */
    CREDENTIAL_NONE,
};

/* Where and how to send one request. Points into the config. */
struct policy {
    enum route route;        /* ROUTE_RESPONSES or ROUTE_CHAT */
    const struct rule *rule; /* NULL if none applies */
    const struct endpoint *endpoint;
    /* NULL unless the endpoint's host name or the `server` option says which server this is. */
    const struct known_server *server;
    enum credential credential;
    const char *key;
    struct bridge_options options;
};

/* Finds the rule for the request's model, applies the rule's edits to the request, and says where
 * and how to send the request. `canary` learns from live traffic, to keep a rule's `chat` share
 * accurate; it may be NULL. */
struct policy policy_apply(const struct config *config, struct canary *canary,
                           struct chat_request *request);

/* Like policy_apply(), but takes the given route, whatever the rule's `chat` share. ROUTE_CHAT
 * leads to the old model, for which the request is not edited. */
struct policy policy_apply_to(const struct config *config, struct chat_request *request,
                              enum route route);

/* The part of a policy that does not depend on the request: the endpoint, credential and limits
 * that `rule` gives to `route`. `rule` may be NULL. */
struct policy policy_of_side(const struct config *config, const struct rule *rule,
                             enum route route);

/* The policy for a relayed request, such as for embeddings, that names `model` (which may be
 * empty). Such a request goes to a rule's old upstream only under `chat = all`. */
struct policy policy_for_other_path(const struct config *config, struct slice model);

/* Checks the parts of a configuration that config/ cannot: server names, and conflicts with
 * chat-endpoint. Call after each load. */
bool policy_validate(const struct config *config, struct buf *why);

/* Appends the client's headers that go to the upstream, with the policy's credential. */
void policy_add_headers(const struct policy *policy, const struct headers *from_client,
                        struct headers *out);

struct pool_options policy_pool_options(const struct config *config);
