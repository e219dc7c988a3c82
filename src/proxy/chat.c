/* POST /v1/chat/completions: the operator's rule, and then the bridge. */
#include "proxy/exchange.h"
#include "proxy/guard.h"

/* Each of n choices is a call of its own. One request is let in however many it has. */
static bool admit_choices(struct exchange *exchange, const struct chat_request *request) {
    int64_t choices = json_int(chat_request_get(request, "n"), 1);
    if (choices <= 1 || choices > MOST_CHOICES ||
        claim_set(&exchange->slots, MIN((size_t)choices, exchange->slots.budget->limit)))
        return true;
    struct api_error error = {0};
    claim_set(&exchange->slots, 0);
    overload_error(&error, "max-requests");
    exchange_refuse(exchange, &error);
    return false;
}

static bool is_loaded(const struct shared *shared) {
    return budget_room(&shared->requests) < shared->requests.limit / 2 ||
           budget_room(&shared->memory) < shared->memory.limit / 2;
}

static void send_on(struct exchange *exchange, struct chat_request *request) {
    const struct config *config = exchange->worker->config;
    struct shared *shared = exchange->worker->shared;
    const struct rule *rule = rule_find(config, chat_request_model(request));
    struct destination destination = rule_destination(config, rule);
    struct headers headers = {0};
    struct buf query = {0};
    exchange_upstream_headers(exchange, &destination, &headers);
    target_add_query(&exchange->target, false, &query);
    struct bridge_options options = {.loss = destination.loss,
                                     .form = destination.form,
                                     .chat_fallback = true,
                                     .heartbeat = config->heartbeat,
                                     .stop_wait = config->stop_wait,
                                     .max_reply = config->max_reply,
                                     .quirks = shared->quirks,
                                     .memory = &shared->memory,
                                     .carry = shared->carry};
    struct bridge_call call = {
        .pool = exchange->worker->pool,
        .options = &options,
        .route = rule_route(rule, request),
        .endpoint = destination.endpoint,
        .query = buf_slice(&query),
        .headers = &headers,
        .caller = destination.credential == CREDENTIAL_CLIENTS
                      ? S("")
                      : presented_key(&exchange->call->headers),
        .sink = exchange_sink(exchange),
        .outcome = &exchange->outcome,
    };
    capture_add(shared->capture, request, &exchange->call->headers);
    rule_apply(rule, request);
    exchange->shadow =
        shadow_offer(shared->shadow, &call, request, shared->shadow && is_loaded(shared));
    claim_set(&exchange->body_memory, 0); /* the bridge claims it from here on */
    exchange->bridge = bridge_start(&call, request);
    headers_free(&headers);
    buf_free(&query);
}

void chat_serve(struct exchange *exchange) {
    struct chat_request *request = &exchange->gather.request;
    exchange->stream = json_is_true(chat_request_get(request, "stream"));
    if (admit_choices(exchange, request))
        send_on(exchange, request);
}
