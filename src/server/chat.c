/* POST /v1/chat/completions: the operator's rule, and then the bridge. */
#include "server/exchange.h"
#include "server/guard.h"

/* Each of n choices is a call of its own. One request is let in however many it has. */
static bool admit_choices(struct exchange *exchange, const struct chat_request *request) {
    int64_t choices = json_int(chat_request_get(request, "n"), 1);
    if (choices <= 1 || choices > MAX_CHOICES ||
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
    struct shared *shared = exchange->worker->shared;
    capture_add(shared->capture, request, &exchange->call->headers);
    struct policy policy = policy_apply(exchange->worker->config, request);
    struct headers headers = {0};
    struct buf query = {0};
    exchange_upstream_headers(exchange, &policy, &headers);
    target_add_query(&exchange->target, false, &query);
    struct bridge_params params = {
        .transport = exchange->worker->transport,
        .policy = policy,
        .shared = {shared->quirks, &shared->memory, shared->carry},
        .query = buf_slice(&query),
        .headers = &headers,
        .caller = policy.credential == CREDENTIAL_CLIENTS ? S("")
                                                          : presented_key(&exchange->call->headers),
        .sink = exchange_sink(exchange),
        .outcome = &exchange->outcome,
    };
    exchange->shadow =
        shadow_offer(shared->shadow, &params, request, shared->shadow && is_loaded(shared));
    claim_set(&exchange->body_memory, 0); /* the bridge claims it from here on */
    exchange->bridge = bridge_start(&params, request);
    headers_free(&headers);
    buf_free(&query);
}

void chat_serve(struct exchange *exchange) {
    struct chat_request *request = &exchange->gather.request;
    exchange->stream = json_is_true(chat_request_get(request, "stream"));
    if (admit_choices(exchange, request))
        send_on(exchange, request);
}
