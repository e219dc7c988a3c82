#include "server/exchange.h"

#include "server/guard.h"

enum {
    /* With this much waiting for a client, its upstream is held back. */
    MAX_BACKLOG = 64 * 1024,
    MAX_MODEL_LEN = 256,
};

static void hold_upstream(struct exchange *exchange, bool held) {
    if (exchange->bridge)
        bridge_pause(exchange->bridge, held);
    else
        relay_pause(&exchange->relay, held);
}

static void send_head(void *context, int status, const struct headers *headers, int64_t length) {
    struct exchange *exchange = context;
    struct http_call *call = exchange->call;
    struct headers *out = &call->reply_headers;
    shadow_head(exchange->shadow, status, headers);
    worker_note_traffic(exchange->worker, call->bytes_in);
    HEADERS_EACH(header, headers) {
        if (slice_is_nocase(header.name, "x-request-id"))
            buf_set(&exchange->upstream_request_id, header.value);
        /* Which pages may read a reply is for this proxy to say, not for the upstream. */
        if (!slice_is_nocase(slice_head(header.name, strlen("access-control-")), "access-control-"))
            headers_append(out, header);
    }
    struct slice own_id = headers_get(&call->headers, "x-request-id");
    if (own_id.size && exchange->upstream_request_id.size == 0)
        headers_add(out, S("X-Request-Id"), own_id);
    if (exchange->allows_origin)
        add_cors_headers(&call->headers, out);
    http_respond(call, status, length);
}

static void send_data(void *context, struct slice bytes) {
    struct exchange *exchange = context;
    shadow_data(exchange->shadow, bytes);
    size_t backlog = http_write(exchange->call, bytes);
    bool fits = claim_set(&exchange->reply_memory, backlog); /* if not, others are refused */
    /* An early reply cannot leave before the upload ends, and the upload may be waiting for it. */
    bool is_early = !exchange->has_whole_body && fits;
    if (backlog > (is_early ? exchange->worker->config->max_reply : MAX_BACKLOG))
        hold_upstream(exchange, true);
}

static void send_end(void *context, bool whole) {
    struct exchange *exchange = context;
    exchange->ended = true;
    shadow_submit(exchange->shadow, exchange->outcome.route, whole);
    exchange->shadow = NULL;
    http_end(exchange->call, whole);
}

struct sink exchange_sink(struct exchange *exchange) {
    static const struct sink_events events = {send_head, send_data, send_end};
    return (struct sink){&events, exchange};
}

void exchange_drained(struct http_call *call) {
    struct exchange *exchange = call->context;
    claim_set(&exchange->reply_memory, 0);
    hold_upstream(exchange, false);
}

void exchange_refuse(struct exchange *exchange, struct api_error *error) {
    relay_cancel(&exchange->relay);
    outcome_note_failure(&exchange->outcome, error);
    sink_send_error(exchange_sink(exchange), error, NULL);
    api_error_free(error);
}

void exchange_upstream_headers(struct exchange *exchange, const struct policy *policy,
                               struct headers *out) {
    policy_add_headers(policy, &exchange->call->headers, out);
    headers_append(out, (struct header){S("Via"), buf_slice(&exchange->worker->shared->via)});
}

static bool has_come_back(const struct exchange *exchange) {
    HEADERS_EACH(header, &exchange->call->headers)
        if (slice_is_nocase(header.name, "via") &&
            slice_contains(header.value, exchange->worker->shared->via.data))
            return true;
    return false;
}

static bool is_well_formed(struct exchange *exchange, struct api_error *error) {
    struct http_call *call = exchange->call;
    const char *fault = target_parse(&exchange->target, call->method, call->target);
    if (call->fault)
        return api_error_set(error, 400, "malformed_request", "The request is malformed: %s.",
                             call->fault);
    if (call->headers_too_large)
        return api_error_set(error, 431, "headers_too_large",
                             "The request's headers are too large.");
    return !fault ||
           api_error_set(error, 400, "invalid_url", "The request's target is refused: %s.", fault);
}

static bool admit(struct exchange *exchange, struct api_error *error) {
    struct http_call *call = exchange->call;
    if (has_come_back(exchange))
        return api_error_set(
            error, 508, "proxy_loop",
            "The proxy has sent this request to itself, in a loop. Its upstream must be the "
            "API's server.");
    if (!guard_with_keys(exchange->worker->config, &call->headers, error))
        return false;
    if (!claim_set(&exchange->slots, 1)) {
        claim_set(&exchange->slots, 0);
        overload_error(error, "max-requests");
        return false;
    }
    return true;
}

void exchange_begin(void *context, struct http_call *call) {
    struct worker *worker = context;
    struct exchange *exchange = alloc_bytes(sizeof *exchange);
    struct api_error error = {0};
    *exchange = (struct exchange){
        .worker = worker,
        .call = call,
        .outcome = {.route = ROUTE_LOCAL},
        .slots = {.budget = &worker->shared->requests},
        .body_memory = {.budget = &worker->shared->memory},
        .reply_memory = {.budget = &worker->shared->memory},
        .gather = {.memory = &exchange->body_memory, .max_body = worker->config->max_body},
        .allows_origin = is_listed_origin(worker->config, &call->headers)};
    call->context = exchange;
    if (is_well_formed(exchange, &error) && local_serve(exchange))
        return;
    if (error.status || !admit(exchange, &error)) {
        exchange_refuse(exchange, &error);
        return;
    }
    buf_add_percent_decoded(&exchange->model, exchange->target.deployment);
    exchange->collects =
        exchange->target.service == SERVICE_CHAT || passthrough_needs_body(exchange);
    if (!exchange->collects)
        passthrough_serve(exchange);
    else if (!gather_begin(&exchange->gather, call->length,
                           headers_get(&call->headers, "content-encoding")))
        exchange_refuse(exchange, &exchange->gather.error);
}

void exchange_data(struct http_call *call, struct slice bytes) {
    struct exchange *exchange = call->context;
    if (!exchange->collects)
        passthrough_upload(exchange, bytes);
    else if (!gather_add(&exchange->gather, bytes))
        exchange_refuse(exchange, &exchange->gather.error);
}

static void on_parsed(void *context) {
    struct exchange *exchange = context;
    struct gather *gather = &exchange->gather;
    exchange->outcome.translating += gather->parsing_time;
    if (gather->error.status) {
        exchange_refuse(exchange, &gather->error);
        return;
    }
    if (exchange->target.deployment.size) /* Azure ignores the body's model too */
        chat_request_set_model(&gather->request, buf_slice(&exchange->model));
    else
        buf_add(&exchange->model, slice_head(chat_request_model(&gather->request), MAX_MODEL_LEN));
    if (exchange->target.service == SERVICE_CHAT)
        chat_serve(exchange);
    else
        passthrough_serve(exchange);
}

void exchange_complete(struct http_call *call) {
    struct exchange *exchange = call->context;
    exchange->has_whole_body = true;
    worker_note_traffic(exchange->worker, call->bytes_in);
    if (exchange->collects)
        gather_parse(&exchange->gather, exchange->worker->loop, on_parsed, exchange);
    else
        passthrough_upload(exchange, S(""));
}

void exchange_too_slow(struct http_call *call) {
    struct api_error error = {0};
    api_error_set(&error, 408, "request_timeout",
                  "The request's body came too slowly (client-timeout).");
    exchange_refuse(call->context, &error);
}

static void record(const struct exchange *exchange, bool client_left) {
    const struct http_call *call = exchange->call;
    struct worker *worker = exchange->worker;
    struct request_record record = {
        .method = call->method,
        .path = call->target,
        .model = buf_slice(&exchange->model),
        .status = call->status,
        .stream = exchange->stream,
        .client_left = client_left,
        .upstream_request_id = buf_slice(&exchange->upstream_request_id),
        .bytes_in = call->bytes_in,
        .bytes_out = call->bytes_out,
        .started_at = call->started_at,
        .ended_at = clock_now(),
        .outcome = &exchange->outcome,
    };
    metrics_record(worker->metrics, &record);
    if (!worker->config->access_log)
        return;
    record.traceparent = headers_get(&call->headers, "traceparent");
    record.request_id = headers_get(&call->headers, "x-request-id");
    if (record.request_id.size == 0)
        record.request_id = headers_get(&call->headers, "x-client-request-id");
    log_request(&record);
}

void exchange_finish(struct http_call *call, bool client_left) {
    struct exchange *exchange = call->context;
    bridge_free(exchange->bridge);
    relay_cancel(&exchange->relay);
    shadow_drop(exchange->shadow);
    if (exchange->target.service > SERVICE_METRICS) { /* probes would drown all else */
        record(exchange, client_left);
        worker_note_traffic(exchange->worker, call->bytes_in + call->bytes_out);
    }
    claim_set(&exchange->slots, 0);
    claim_set(&exchange->body_memory, 0);
    claim_set(&exchange->reply_memory, 0);
    outcome_free(&exchange->outcome);
    gather_free(&exchange->gather);
    rope_free(&exchange->edited_body);
    stored_free(&exchange->stored);
    buf_free(&exchange->model);
    buf_free(&exchange->upstream_request_id);
    alloc_free(exchange);
}
