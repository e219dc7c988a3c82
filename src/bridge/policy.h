/* What the configuration says should happen to a request. `serve`, `translate`, `check`, `compare`
 * and shadowing all ask here, so they cannot disagree. */
#pragma once

#include "bridge/canary.h"
#include "bridge/outcome.h"
#include "bridge/servers.h"
#include "config/config.h"
#include "upstream/pool.h"

/* `{0}` translates with the defaults, and has no limits. */
struct bridge_options {
    struct request_options translation;
    int64_t heartbeat; /* the longest silence towards a streaming client */
    int64_t stop_wait; /* how long usage is waited for after an emulated stop */
    size_t max_reply;  /* bytes of an upstream reply that may be held */
};

enum credential {
    CREDENTIAL_CLIENTS, /* whatever the client sent */
    CREDENTIAL_HELD,    /* the policy's `key`, and nothing of the client's */
    CREDENTIAL_NONE,
};

/* It points into the config. */
struct policy {
    enum route route;        /* ROUTE_RESPONSES or ROUTE_CHAT */
    const struct rule *rule; /* NULL if none applies */
    const struct endpoint *endpoint;
    const struct known_server *server; /* NULL if neither its host nor an option tells */
    enum credential credential;
    const char *key;
    struct bridge_options options;
};

/* Finds the rule for the request's model, makes its edits to the request, and says where and how to
 * send it. With a NULL request, gives the policy for traffic that no rule applies to. */
struct policy policy_apply(const struct config *config, struct chat_request *request);

/* The same for live traffic, from which `canary` learns to keep a rule's `chat` share true. */
struct policy policy_apply_live(const struct config *config, struct canary *canary,
                                struct chat_request *request);

/* The same for one side, whatever the rule's `chat` share says. ROUTE_CHAT is the old side, for
 * which the request is not edited. */
struct policy policy_apply_to(const struct config *config, struct chat_request *request,
                              enum route route);

/* The part of a policy that depends on no request: where a side of the rule goes, with which
 * credential and limits. `rule` may be NULL. */
struct policy policy_of_side(const struct config *config, const struct rule *rule,
                             enum route route);

/* Where a relayed request that names this model goes, such as one for embeddings. `model` may be
 * empty. It takes a rule's old side only when all Chat requests do. */
struct policy policy_for_other_path(const struct config *config, struct slice model);

/* Checks what only the policy can judge of a configuration. Call it after each load. */
bool policy_validate(const struct config *config, struct buf *why);

/* Appends the client's headers that go to the upstream, with the credential that the policy names.
 */
void policy_add_headers(const struct policy *policy, const struct headers *from_client,
                        struct headers *out);

struct pool_options policy_pool_options(const struct config *config);
