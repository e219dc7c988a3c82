#include "server/routes.h"

static bool is_loaded(const struct shared *shared) {
    return budget_room(&shared->requests) < shared->requests.limit / 2 ||
           budget_room(&shared->memory) < shared->memory.limit / 2;
}

/* The memory that a bridge_params points to. */
struct call_parts {
    struct headers headers;
    struct buf query;
    struct buf caller;
};

static void call_parts_free(struct call_parts *parts) {
    headers_free(&parts->headers);
    buf_free(&parts->query);
    buf_free(&parts->caller);
}

/* Identifies the caller by its keys: any in the query, plus the one in a header. The header alone
 * is not enough, since it may hold only an SDK's placeholder. */
static struct slice caller_of(const struct exchange *exchange, struct buf *storage) {
    struct slice key = presented_key(&exchange->http->headers);
    for (struct slice rest = exchange->target.query; rest.size;) {
        struct slice value = slice_take_until(&rest, '&');
        if (may_name_credential(slice_take_until(&value, '=')))
            buf_printf(storage, "%.*s&", SLICE_ARGS(value));
    }
    if (!storage->size)
        return key;
    buf_add(storage, key);
    return buf_slice(storage);
}

static struct bridge_params params_for(struct exchange *exchange, struct policy policy,
                                       struct call_parts *parts) {
    struct shared *shared = exchange->worker->shared;
    exchange_add_upstream_headers(exchange, &policy, &parts->headers);
    exchange_add_upstream_query(exchange, &policy, false, &parts->query);
    return (struct bridge_params){
        .transport = exchange->transport,
        .store = exchange->worker->store,
        .policy = policy,
        .shared = {shared->quirks, &shared->memory, shared->carry},
        .query = buf_slice(&parts->query),
        .headers = &parts->headers,
        .caller = caller_of(exchange, &parts->caller),
        .sink = exchange_sink(exchange),
        .outcome = &exchange->outcome,
    };
}

static void set_up_side(struct exchange *exchange, enum route route, struct chat_request *request) {
    struct call_parts parts = {0};
    struct policy policy = policy_apply_to(exchange->worker->config, request, route);
    struct bridge_params params = params_for(exchange, policy, &parts);
    request_spec_init(shadow_spec(exchange->shadow, route), &params, request);
    call_parts_free(&parts);
}

/* If this request is sampled for a shadow comparison, prepares one call to Chat and one to
 * Responses. Preparing the Responses call edits the request, so that step uses a copy. */
static void offer_to_shadow(struct exchange *exchange, struct chat_request *request) {
    struct shared *shared = exchange->worker->shared;
    exchange->shadow = shadow_offer(shared->shadow, request, shared->shadow && is_loaded(shared));
    if (!exchange->shadow)
        return;
    shadow_hide(exchange->shadow, &exchange->http->headers, exchange->target.query);
    struct chat_request copy;
    set_up_side(exchange, ROUTE_CHAT, request);
    request_spec_request(shadow_spec(exchange->shadow, ROUTE_CHAT), &copy);
    set_up_side(exchange, ROUTE_RESPONSES, &copy);
    chat_request_free(&copy);
}

static void start_bridge(struct exchange *exchange, struct chat_request *request) {
    struct shared *shared = exchange->worker->shared;
    if (shared->capture)
        exchange->capture = capture_begin(shared->capture, request);
    offer_to_shadow(exchange, request);
    struct call_parts parts = {0};
    struct policy policy = policy_apply(exchange->worker->config, shared->canary, request);
    struct bridge_params params = params_for(exchange, policy, &parts);
    if (exchange->capture) {
        capture_hide(exchange->capture, &exchange->http->headers, exchange->target.query);
        capture_destination(exchange->capture, params.policy.endpoint, &parts.headers);
    }
    /* The bridge takes over the request and counts its memory against max-buffered. The exchange
     * stops counting that memory first, so that it is never counted twice. */
    struct chat_request moved = *request;
    *request = (struct chat_request){0};
    exchange_update_memory(exchange);
    exchange->bridge = bridge_start(&params, &moved);
    call_parts_free(&parts);
}

void chat_route_serve(struct exchange *exchange) {
    struct chat_request *request = &exchange->body.request;
    exchange->stream = json_is_true(chat_request_get(request, "stream"));
    /* Each of the n choices is an upstream call, and takes a slot of max-requests. The count is
     * capped at the limit, so that any request fits on an idle proxy. */
    int64_t choices = json_int(chat_request_get(request, "n"), 1);
    size_t calls = choices > 1 && choices <= MAX_CHOICES ? (size_t)choices : 1;
    struct api_error error = {0};
    if (exchange_claim_slots(exchange, MIN(calls, exchange->slots.budget->limit), &error))
        start_bridge(exchange, request);
    else
        exchange_fail(exchange, &error);
}
