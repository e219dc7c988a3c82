#include "bridge/policy.h"

#include "base/hash.h"
#include "bridge/renaming.h"

static void edit_request(const struct rule *rule, struct chat_request *request) {
    for (size_t at = 0; at < rule->drop.count; at++) {
        struct slice field = slice_of(rule->drop.items[at]);
        bool was_set = json_is_set(chat_request_get(request, field.data));
        if (chat_request_remove(request, field) && was_set)
            changes_note(&request->changes, field, FATE_DROPPED);
    }
    if (rule->rename && !slice_is(chat_request_model(request), rule->rename)) {
        chat_request_set_model(request, slice_of(rule->rename));
        changes_note(&request->changes, S("model"), FATE_RENAMED);
    }
    if (rule->add)
        chat_request_add(request, slice_of(rule->add));
}

/* Every turn repeats the first user message. Only its text counts, because clients respell the
 * rest: a string turns into a text part, or an old image is taken out. */
static uint64_t hash_conversation(struct chat_request *request) {
    const json *message = json_first(chat_request_get(request, "messages"));
    while (message && !json_is(json_get(message, "role"), "user"))
        message = json_next(message);
    const json *content = json_get(message, "content");
    if (json_kind(content) != JSON_ARRAY)
        return hash_quick(0, json_text(&request->arena, content));
    struct buf text = {0};
    JSON_EACH(part, content)
        buf_add(&text, json_text(&request->arena, json_get(part, "text")));
    uint64_t hash = hash_quick(0, buf_slice(&text));
    buf_free(&text);
    return hash;
}

static enum route choose_route(const struct rule *rule, struct chat_request *request) {
    if (rule->chat <= 0)
        return ROUTE_RESPONSES;
    if (rule->chat >= 1)
        return ROUTE_CHAT;
    if (json_is_set(chat_request_get(request, "previous_response_id")) ||
        json_is_set(chat_request_get(request, "conversation")))
        return ROUTE_RESPONSES;
    double place = (double)(hash_conversation(request) >> 11) * 0x1p-53; /* from 0 up to 1 */
    return place < rule->chat ? ROUTE_CHAT : ROUTE_RESPONSES;
}

static bool is_global_origin(const struct config *config, const struct policy *policy) {
    return strcmp(policy->endpoint->origin, config->upstream.origin) == 0;
}

static bool is_automatic(const char *server) {
    return !server || strcasecmp(server, "auto") == 0;
}

static void choose_credential(const struct config *config, const struct rule *rule,
                              struct policy *policy) {
    bool is_global = is_global_origin(config, policy);
    policy->key = rule && rule->upstream_key ? rule->upstream_key
                  : is_global                ? config->upstream_key
                                             : NULL;
    /* With client keys, what a client presents is the proxy's own secret. */
    bool may_forward =
        !config->client_keys.count && (is_global || (rule && rule->forward_client_key));
    policy->credential = policy->key   ? CREDENTIAL_HELD
                         : may_forward ? CREDENTIAL_CLIENTS
                                       : CREDENTIAL_NONE;
}

static void choose_server(const struct config *config, const struct rule *rule,
                          struct policy *policy) {
    const char *name = rule && rule->server               ? rule->server
                       : is_global_origin(config, policy) ? config->server
                                                          : NULL;
    policy->server = is_automatic(name) ? server_at(policy->endpoint) : server_named(name);
    if (policy->server)
        capabilities_add(&policy->options.translation.capabilities,
                         server_capabilities(policy->server));
}

static struct policy apply_rule(const struct config *config, const struct rule *rule,
                                struct chat_request *request, enum route route) {
    struct policy policy = {
        .route = route,
        .rule = rule,
        .endpoint = &config->upstream,
        .options = {.translation = {.loss = config->on_loss,
                                    .form = config->upstream_stream,
                                    .may_use_chat = config->chat_endpoint},
                    .heartbeat = config->heartbeat,
                    .stop_wait = config->stop_wait,
                    .max_reply = config->max_reply},
    };
    if (rule) {
        policy.endpoint = &rule->upstream;
        policy.options.translation.loss = rule->on_loss;
        policy.options.translation.form = rule->upstream_stream;
    }
    if (rule && route == ROUTE_RESPONSES) { /* the old side gets the application's own request */
        renaming_set_options(rule, chat_request_model(request), &policy.options.translation);
        edit_request(rule, request);
    }
    choose_credential(config, rule, &policy);
    choose_server(config, rule, &policy);
    return policy;
}

struct policy policy_apply(const struct config *config, struct chat_request *request) {
    const struct rule *rule = request ? rule_find(config, chat_request_model(request)) : NULL;
    return apply_rule(config, rule, request, rule ? choose_route(rule, request) : ROUTE_RESPONSES);
}

struct policy policy_apply_to(const struct config *config, struct chat_request *request,
                              enum route route) {
    return apply_rule(config, rule_find(config, chat_request_model(request)), request, route);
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
        key = headers_get(from_client,
                          "api-key"); /* from an Azure client, for a server that wants Bearer */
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
