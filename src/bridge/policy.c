#include "bridge/policy.h"

#include "bridge/renaming.h"

static void edit_request(const struct rule *rule, struct chat_request *request) {
    for (size_t at = 0; at < rule->drop.count; at++) {
        struct slice field = slice_of(rule->drop.items[at]);
        bool was_set = json_is_set(chat_request_get(request, field.data));
        if (chat_request_remove(request, field) && was_set)
            changes_note(&request->changes, field, FATE_DROPPED);
    }
    if (rule_renames(rule, chat_request_model(request))) {
        chat_request_set_model(request, slice_of(rule->rename));
        changes_note(&request->changes, S("model"), FATE_RENAMED);
    }
    if (rule->add)
        chat_request_add(request, slice_of(rule->add));
}

static enum route choose_route(const struct rule *rule, struct canary *canary,
                               const struct chat_request *request) {
    if (rule->chat <= 0)
        return ROUTE_RESPONSES;
    if (rule->chat >= 1)
        return ROUTE_CHAT;
    if (json_is_set(chat_request_get(request, "previous_response_id")) ||
        json_is_set(chat_request_get(request, "conversation")))
        return ROUTE_RESPONSES;
    return canary_number(canary, request) < rule->chat ? ROUTE_CHAT : ROUTE_RESPONSES;
}

static bool is_automatic(const char *server) {
    return !server || strcasecmp(server, "auto") == 0;
}

/* `value` is an upstream key or a server name that was configured for the upstream `given_with`.
 * Returns it if it is set and `endpoint` has the same origin; if not, returns `otherwise`. */
static const char *for_origin(const struct endpoint *endpoint, const struct endpoint *given_with,
                              const char *value, const char *otherwise) {
    return value && endpoints_share_origin(endpoint, given_with) ? value : otherwise;
}

/* Sets the policy's endpoint, kind of server and credential, from its rule and route. */
static void choose_destination(const struct config *config, struct policy *policy) {
    const struct rule *rule = policy->rule;
    bool is_old = rule && policy->route == ROUTE_CHAT;
    const struct endpoint *endpoint = is_old ? &rule->old_upstream
                                      : rule ? &rule->upstream
                                             : &config->upstream;
    const char *key = for_origin(endpoint, &config->upstream, config->upstream_key, NULL);
    const char *server = for_origin(endpoint, &config->upstream, config->server, NULL);
    if (rule) {
        key = for_origin(endpoint, &rule->upstream, rule->upstream_key, key);
        server = for_origin(endpoint, &rule->upstream, rule->server, server);
    }
    if (is_old && rule->old_upstream_key)
        key = rule->old_upstream_key;
    /* If client-keys is set, the key that a client presents is the proxy's own secret, and is never
     * forwarded. */
    bool may_forward =
        !config->client_keys.count &&
        (endpoints_share_origin(endpoint, &config->upstream) || (rule && rule->forward_client_key));
    policy->endpoint = endpoint;
    policy->server = is_automatic(server) ? server_at(endpoint) : server_named(server);
    policy->key = key;
    policy->credential = key ? CREDENTIAL_HELD : may_forward ? CREDENTIAL_CLIENTS : CREDENTIAL_NONE;
}

struct policy policy_of_side(const struct config *config, const struct rule *rule,
                             enum route route) {
    struct policy policy = {
        .route = route,
        .rule = rule,
        .options = {.translation = {.loss = rule ? rule->on_loss : config->on_loss,
                                    .form = rule ? rule->upstream_stream : config->upstream_stream,
                                    .may_use_chat = config->chat_endpoint},
                    .heartbeat = config->heartbeat,
                    .stop_wait = config->stop_wait,
                    .max_reply = config->max_reply},
    };
    choose_destination(config, &policy);
    return policy;
}

static struct policy apply_rule(const struct config *config, const struct rule *rule,
                                struct chat_request *request, enum route route) {
    struct policy policy = policy_of_side(config, rule, route);
    if (rule && route == ROUTE_RESPONSES) { /* a request for the old model is not edited */
        renaming_set_options(rule, chat_request_model(request), &policy.options.translation);
        edit_request(rule, request);
    }
    if (policy.server)
        capabilities_add(&policy.options.translation.capabilities,
                         server_capabilities(policy.server));
    return policy;
}

struct policy policy_apply(const struct config *config, struct canary *canary,
                           struct chat_request *request) {
    const struct rule *rule = rule_find(config, chat_request_model(request));
    return apply_rule(config, rule, request,
                      rule ? choose_route(rule, canary, request) : ROUTE_RESPONSES);
}

struct policy policy_apply_to(const struct config *config, struct chat_request *request,
                              enum route route) {
    return apply_rule(config, rule_find(config, chat_request_model(request)), request, route);
}

struct policy policy_for_other_path(const struct config *config, struct slice model) {
    const struct rule *rule = model.size ? rule_find(config, model) : NULL;
    if (!rule || !rule->routes_other_paths)
        return policy_of_side(config, NULL, ROUTE_RESPONSES);
    return policy_of_side(config, rule, rule->chat >= 1 ? ROUTE_CHAT : ROUTE_RESPONSES);
}

static bool check_server_name(const char *name, struct buf *why) {
    if (is_automatic(name) || server_named(name))
        return true;
    explain(why, "server: '%s' is not known; choose from auto", name);
    for (size_t at = 0; at < known_server_count; at++)
        explain(why, ", %s", known_servers[at].name);
    return false;
}

bool policy_validate(const struct config *config, struct buf *why) {
    if (!check_server_name(config->server, why))
        return false;
    VEC_EACH(rule, &config->rules)
        if (!check_server_name(rule->server, why))
            return false;
    const char *needs_chat = config->on_loss == LOSS_CHAT ? "on-loss = chat"
                             : config->shadow > 0         ? "shadow"
                                                          : NULL;
    VEC_EACH(rule, &config->rules)
        if (rule->chat > 0 || rule->on_loss == LOSS_CHAT)
            needs_chat = rule->chat > 0 ? "a rule's chat share" : "on-loss = chat";
    return config->chat_endpoint || !needs_chat ||
           explain(why, "chat-endpoint is off, but %s needs that endpoint", needs_chat);
}

void policy_add_headers(const struct policy *policy, const struct headers *from_client,
                        struct headers *out) {
    headers_forward(out, from_client);
    struct slice key = slice_of(policy->credential == CREDENTIAL_HELD ? policy->key : NULL);
    if (policy->credential != CREDENTIAL_CLIENTS) {
        HEADERS_EACH(header, from_client)
            if (may_name_credential(header.name))
                headers_remove(out, header.name.data);
    } else if (!(policy->server && policy->server->wants_api_key) &&
               !headers_get(out, "authorization").data) {
        /* The server wants a bearer token, so convert an Azure-style client's api-key header. */
        key = headers_get(from_client, "api-key");
    }
    /* Azure takes an Entra token, which is a JWT, only as a bearer token. */
    if (key.size && policy->server && policy->server->wants_api_key &&
        !slice_starts_with(key, "eyJ")) {
        headers_add(out, S("api-key"), key);
    } else if (key.size) {
        struct buf bearer = {0};
        buf_add_text(&bearer, "Bearer ");
        buf_add(&bearer, key);
        headers_add(out, S("Authorization"), buf_slice(&bearer));
        buf_free(&bearer);
    }
}

struct pool_options policy_pool_options(const struct config *config) {
    return (struct pool_options){.ca_file = config->ca_file,
                                 .connect_timeout = config->connect_timeout,
                                 .idle_timeout = config->idle_timeout,
                                 .keep_idle = config->keep_idle};
}
