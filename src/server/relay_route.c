/* The rest of the API goes to the upstream untouched, but for what Azure's URLs need. */
#include "server/exchange.h"

enum { MAX_UPLOAD_BACKLOG = 128 * 1024 };

/* Azure's dated URLs name the model in the path, and all others in the body. Between a client of
 * one kind and an upstream of the other, it has to move. */
bool passthrough_needs_body(const struct exchange *exchange) {
    const struct endpoint *upstream = &exchange->worker->config->upstream;
    const struct target *target = &exchange->target;
    bool moves = target->deployment.size
                     ? !upstream->is_dated
                     : endpoint_names_model(upstream, target->path) && !*upstream->deployment;
    return moves && target->service == SERVICE_RELAY && slice_is(exchange->call->method, "POST") &&
           !slice_contains_nocase(headers_get(&exchange->call->headers, "content-type"),
                                  "multipart/");
}

static void resume_upload(void *context) {
    http_pause_upload(((struct exchange *)context)->call, false);
}

void passthrough_upload(struct exchange *exchange, struct slice bytes) {
    if (!exchange->relay.transfer || !exchange->relay.drained)
        return;
    size_t backlog = exchange->relay.transport->upload(exchange->relay.transfer, bytes);
    claim_set(&exchange->body_memory, MAX(backlog, exchange->body_memory.size));
    if (backlog > MAX_UPLOAD_BACKLOG)
        http_pause_upload(exchange->call, true);
}

static void choose_body(struct exchange *exchange, struct transfer_request *request) {
    static const struct rope nothing = {0};
    const struct http_call *call = exchange->call;
    if (exchange->collects) {
        chat_request_write(&exchange->gather.request, &exchange->edited_body);
        request->body = &exchange->edited_body;
    } else if (call->length != 0 && exchange->target.service == SERVICE_RELAY &&
               !slice_is(call->method, "HEAD")) {
        request->uploads = true;
        request->upload_length = call->length < 0 ? UNKNOWN_LENGTH : call->length;
        exchange->relay.drained = resume_upload;
    } else if (slice_is(call->method, "POST") || slice_is(call->method, "PUT") ||
               slice_is(call->method, "PATCH")) {
        request->body = &nothing;
    }
}

/* Appends the path at the upstream, and for one of our stored completions reshapes the reply. */
static void choose_path(struct exchange *exchange, struct buf *path) {
    const struct target *target = &exchange->target;
    struct slice id =
        target->service == SERVICE_STORED ? stored_response_id(target->completion) : S("");
    if (id.size == 0) {
        buf_add(path, target->path);
        return;
    }
    buf_printf(path, "/responses/%.*s", SLICE_ARGS(id));
    exchange->stored = (struct stored){.next = exchange->relay.sink,
                                       .id = target->completion,
                                       .deletes = slice_is(exchange->call->method, "DELETE"),
                                       .max_reply = exchange->worker->config->max_reply,
                                       .memory = {.budget = &exchange->worker->shared->memory}};
    exchange->relay.sink = stored_sink(&exchange->stored);
    exchange->outcome.route = ROUTE_RESPONSES;
}

void passthrough_serve(struct exchange *exchange) {
    const struct http_call *call = exchange->call;
    struct policy policy = policy_apply(exchange->worker->config, NULL);
    struct headers headers = {0};
    struct transfer_request request = {.method = call->method.data, .headers = &headers};
    exchange->outcome.route = ROUTE_RELAY;
    exchange->relay = (struct relay){.transport = exchange->worker->transport,
                                     .sink = exchange_sink(exchange),
                                     .outcome = &exchange->outcome};
    choose_body(exchange, &request);
    struct buf path = {0};
    struct buf query = {0};
    struct buf url = {0};
    choose_path(exchange, &path);
    target_add_query(&exchange->target, !exchange->target.is_azure && !policy.endpoint->is_dated,
                     &query);
    endpoint_url(policy.endpoint, buf_slice(&path), buf_slice(&query), buf_slice(&exchange->model),
                 &url);
    request.url = buf_text(&url);
    exchange_upstream_headers(exchange, &policy, &headers);
    struct slice encoding = headers_get(&call->headers, "content-encoding");
    if (encoding.size && request.uploads) /* the body goes on as it is, so its label must */
        headers_add(&headers, S("Content-Encoding"), encoding);
    relay_start(&exchange->relay, &request);
    headers_free(&headers);
    buf_free(&path);
    buf_free(&query);
    buf_free(&url);
}
