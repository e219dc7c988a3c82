#include "server/exchange.h"

#include <assert.h>

#include "server/guard.h"

/* Reading from the upstream pauses when more than this many bytes are waiting for the client. The
 * smaller limit applies while memory is short. */
enum { MAX_BACKLOG = 64 * 1024, SMALL_BACKLOG = 8 * 1024 };

static const int64_t TRIM_DELAY = SECOND;

struct exchange *exchange_new(struct worker_context *worker, struct http_request *http) {
    struct exchange *exchange = alloc_bytes(sizeof *exchange);
    struct trace *trace = trace_begin(worker->shared->exporter, &http->headers, worker->transport);
    *exchange = (struct exchange){
        .worker = worker,
        .http = http,
        .trace = trace,
        .transport = trace ? trace_transport(trace) : worker->transport,
        .outcome = {.route = ROUTE_LOCAL},
        .slots = {.budget = &worker->shared->requests},
        .memory = {.budget = &worker->shared->memory, .is_newcomer = true},
        .body = {.memory = &exchange->memory, .max_size = worker->config->max_body},
        .allows_origin = is_listed_origin(worker->config, &http->headers)};
    return exchange;
}

void exchange_set_state(struct exchange *exchange, enum exchange_state state) {
    static const bool steps[EXCHANGE_ANSWERED][EXCHANGE_ANSWERED] = {
        [EXCHANGE_NEW] = {[EXCHANGE_READING] = true, [EXCHANGE_UPLOADING] = true},
        [EXCHANGE_READING] = {[EXCHANGE_PARSING] = true},
        [EXCHANGE_PARSING] = {[EXCHANGE_SERVING] = true},
        [EXCHANGE_UPLOADING] = {[EXCHANGE_SERVING] = true},
    };
    assert(exchange->state != EXCHANGE_ANSWERED &&
           (state == EXCHANGE_ANSWERED || steps[exchange->state][state]));
    exchange->state = state;
}

void exchange_update_memory(struct exchange *exchange) {
    size_t buffered = exchange->upload_buffered + exchange->reply_buffered;
    claim_set(&exchange->memory, request_body_size(&exchange->body) + buffered);
}

bool exchange_may_buffer(const struct exchange *exchange) {
    return claim_would_fit(&exchange->memory, exchange->memory.size + 1);
}

bool exchange_admit(struct exchange *exchange, struct api_error *error) {
    if (!exchange_claim_slots(exchange, 1, error))
        return false;
    exchange->is_admitted = true;
    atomic_fetch_add(&exchange->memory.budget->requests, 1);
    if (exchange_may_buffer(exchange))
        return true;
    overload_error(error, "max-buffered");
    return false;
}

bool exchange_claim_slots(struct exchange *exchange, size_t count, struct api_error *error) {
    if (claim_set(&exchange->slots, count))
        return true;
    claim_set(&exchange->slots, 0);
    overload_error(error, "max-requests");
    return false;
}

/* Memory has just been freed, so the worker should soon return it to the system. */
static void schedule_trim(struct worker_context *worker) {
    if (!timer_is_set(&worker->trim))
        timer_set(worker->loop, &worker->trim, loop_now(worker->loop) + TRIM_DELAY);
}

static void pause_upstream(struct exchange *exchange, bool paused) {
    if (exchange->bridge)
        bridge_pause(exchange->bridge, paused);
    else
        relay_pause(&exchange->relay, paused);
}

static void send_head(void *context, int status, const struct headers *headers, int64_t length) {
    struct exchange *exchange = context;
    struct http_request *http = exchange->http;
    struct headers *out = &http->reply_headers;
    shadow_head(exchange->shadow, status, headers);
    if (exchange->capture)
        capture_head(exchange->capture, status, headers, length);
    if (exchange->stream) /* the request's body is freed by now, long before the stream ends */
        schedule_trim(exchange->worker);
    HEADERS_EACH(header, headers) {
        if (slice_is_nocase(header.name, "x-request-id"))
            buf_set(&exchange->upstream_request_id, header.value);
        /* CORS is decided by this proxy's cors-origins, so the upstream's CORS headers are
         * dropped. */
        if (!slice_is_nocase(slice_head(header.name, strlen("access-control-")), "access-control-"))
            headers_append(out, header);
    }
    struct slice own_id = headers_get(&http->headers, "x-request-id");
    if (own_id.size && exchange->upstream_request_id.size == 0)
        headers_add(out, S("X-Request-Id"), own_id);
    if (exchange->allows_origin)
        add_cors_headers(&http->headers, out);
    http_respond(http, status, length);
}

static void send_data(void *context, struct slice bytes) {
    struct exchange *exchange = context;
    shadow_data(exchange->shadow, bytes);
    exchange->reply_buffered = http_write(exchange->http, bytes);
    exchange_update_memory(exchange);
    if (exchange->capture)
        capture_data(exchange->capture, bytes);
    /* We cannot send the reply until the upload ends, but the upstream may stop reading the upload
     * until we read its reply. To avoid deadlock, buffer up to max-reply bytes during an upload. */
    size_t most =
        exchange->state == EXCHANGE_UPLOADING ? exchange->worker->config->max_reply : MAX_BACKLOG;
    if (exchange->reply_buffered > most ||
        (exchange->reply_buffered > SMALL_BACKLOG && !exchange_may_buffer(exchange)))
        pause_upstream(exchange, true);
}

static void end_capture(struct exchange *exchange, enum reply_ending ending) {
    if (exchange->capture)
        capture_end(exchange->capture, ending, &exchange->outcome, exchange->http->started_at);
    exchange->capture = NULL;
}

static void send_end(void *context, bool whole) {
    struct exchange *exchange = context;
    exchange_set_state(exchange, EXCHANGE_ANSWERED);
    shadow_submit(exchange->shadow, &exchange->outcome, whole);
    exchange->shadow = NULL;
    end_capture(exchange, whole ? ENDED_WHOLE : ENDED_BY_UPSTREAM);
    http_end(exchange->http, whole);
}

struct sink exchange_sink(struct exchange *exchange) {
    static const struct sink_events events = {send_head, send_data, send_end};
    return (struct sink){&events, exchange};
}

void exchange_drained(struct exchange *exchange) {
    exchange->reply_buffered = 0;
    exchange_update_memory(exchange);
    pause_upstream(exchange, false);
}

void exchange_fail(struct exchange *exchange, struct api_error *error) {
    relay_cancel(&exchange->relay);
    outcome_note_failure(&exchange->outcome, error);
    sink_send_error(exchange_sink(exchange), error, NULL);
    api_error_free(error);
}

void exchange_add_upstream_headers(struct exchange *exchange, const struct policy *policy,
                                   struct headers *out) {
    policy_add_headers(policy, &exchange->http->headers, out);
    /* Asks for no compression, so that a reply from the Chat endpoint can be relayed byte for byte;
     * see relay_start(). */
    headers_append(out, (struct header){S("Accept-Encoding"), S("identity")});
    headers_append(out, (struct header){S("Via"), buf_slice(&exchange->worker->shared->via)});
}

void exchange_add_upstream_query(const struct exchange *exchange, const struct policy *policy,
                                 bool with_version, struct buf *out) {
    /* The global upstream gets every parameter: some, such as page_token, only look like keys. */
    bool with_keys = policy->credential == CREDENTIAL_CLIENTS ||
                     endpoints_share_origin(policy->endpoint, &exchange->worker->config->upstream);
    for (struct slice rest = exchange->target.query; rest.size;) {
        struct slice pair = slice_take_until(&rest, '&');
        struct slice name = slice_take_until(&(struct slice){pair.data, pair.size}, '=');
        if ((!with_version && slice_is(name, "api-version")) ||
            (!with_keys && may_name_credential(name)))
            continue;
        if (out->size)
            buf_add_char(out, '&');
        buf_add(out, pair);
    }
}

static void record(const struct exchange *exchange, bool client_left) {
    const struct http_request *http = exchange->http;
    struct worker_context *worker = exchange->worker;
    struct request_record record = {
        .method = http->method,
        .path = http->target,
        .model = buf_slice(&exchange->model),
        .status = http->status || !worker->is_cutting_off ? http->status : 503,
        .is_chat = exchange->target.service == SERVICE_CHAT,
        .stream = exchange->stream,
        .client_left = client_left,
        .upstream_request_id = buf_slice(&exchange->upstream_request_id),
        .bytes_in = http->bytes_in,
        .bytes_out = http->bytes_out,
        .started_at = http->started_at,
        .ended_at = clock_now(),
        .outcome = &exchange->outcome,
    };
    metrics_record(worker->metrics, &record);
    trace_export(exchange->trace, &record);
    if (!worker->config->access_log)
        return;
    record.traceparent = headers_get(&http->headers, "traceparent");
    if (record.traceparent.size == 0)
        record.traceparent = trace_traceparent(exchange->trace);
    record.request_id = headers_get(&http->headers, "x-request-id");
    if (record.request_id.size == 0)
        record.request_id = headers_get(&http->headers, "x-client-request-id");
    log_request(&record);
}

static void free_exchange(void *context) {
    struct exchange *exchange = context;
    request_body_free(&exchange->body);
    claim_set(&exchange->memory, 0);
    if (exchange->is_admitted)
        atomic_fetch_sub(&exchange->memory.budget->requests, 1);
    trace_free(exchange->trace);
    outcome_free(&exchange->outcome);
    rope_free(&exchange->edited_body);
    collector_free(&exchange->collector);
    buf_free(&exchange->model);
    buf_free(&exchange->upstream_request_id);
    alloc_free(exchange);
}

static void note_shutdown(struct outcome *outcome) {
    struct api_error error = {0};
    api_error_set(&error, 503, "shutdown",
                  "The proxy stopped before the reply's end. Running requests get drain-timeout "
                  "to finish.");
    outcome_note_failure(outcome, &error);
    buf_set(&outcome->error_detail, buf_slice(&error.message));
    api_error_free(&error);
}

void exchange_finish(struct exchange *exchange, bool client_left) {
    bool is_cut_off = client_left && exchange->worker->is_cutting_off;
    bridge_free(exchange->bridge);
    relay_cancel(&exchange->relay);
    shadow_drop(exchange->shadow);
    end_capture(exchange, is_cut_off ? ENDED_BY_SHUTDOWN : ENDED_BY_CLIENT);
    if (is_cut_off)
        note_shutdown(&exchange->outcome);
    if (exchange->target.service > SERVICE_METRICS) { /* health checks and scrapes are not logged */
        record(exchange, client_left && !is_cut_off);
        schedule_trim(exchange->worker);
    }
    claim_set(&exchange->slots, 0);
    offload_abandon(&exchange->body.offload, free_exchange, exchange);
}
