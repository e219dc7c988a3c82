/* Requests for other API paths go to the upstream unchanged, except as Azure's URLs require. */
#include "server/routes.h"

enum { MAX_UPLOAD_BACKLOG = 128 * 1024 };

/* Azure's older URLs have the model in the path, and all other URLs have it in the body. If the
 * client uses one style and the upstream the other, the model must be moved. */
bool relay_route_needs_body(const struct exchange *exchange) {
    const struct endpoint *upstream = &exchange->worker->config->upstream;
    const struct target *target = &exchange->target;
    bool moves = target->deployment.size
                     ? !upstream->is_dated
                     : endpoint_names_model(upstream, target->path) && !*upstream->deployment;
    return moves && target->service == SERVICE_RELAY && slice_is(exchange->http->method, "POST") &&
           !slice_contains_nocase(headers_get(&exchange->http->headers, "content-type"),
                                  "multipart/");
}

static void resume_upload(void *context) {
    http_pause_upload(((struct exchange *)context)->http, false);
}

void relay_route_upload(struct exchange *exchange, struct slice bytes) {
    if (!exchange->relay.transfer || !exchange->relay.drained)
        return;
    size_t backlog = exchange->relay.transport->upload(exchange->relay.transfer, bytes);
    exchange->upload_buffered = MAX(backlog, exchange->upload_buffered); /* the buffer only grows */
    if (backlog > MAX_UPLOAD_BACKLOG)
        http_pause_upload(exchange->http, true);
}

static void choose_body(struct exchange *exchange, struct transfer_request *request) {
    static const struct rope nothing = {0};
    const struct http_request *http = exchange->http;
    if (exchange->state != EXCHANGE_UPLOADING) {
        chat_request_write(&exchange->body.request, &exchange->edited_body);
        request->body = &exchange->edited_body;
    } else if (http->length != 0 && exchange->target.service == SERVICE_RELAY &&
               !slice_is(http->method, "HEAD")) {
        request->uploads = true;
        request->upload_length = http->length < 0 ? UNKNOWN_LENGTH : http->length;
        exchange->relay.drained = resume_upload;
    } else if (slice_is(http->method, "POST") || slice_is(http->method, "PUT") ||
               slice_is(http->method, "PATCH")) {
        request->body = &nothing;
    }
}

/* Appends the upstream's path. A completion that was made through the proxy is stored upstream as a
 * response, so for one of those this also arranges for the reply to be translated. */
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
                                       .deletes = slice_is(exchange->http->method, "DELETE"),
                                       .max_reply = exchange->worker->config->max_reply,
                                       .memory = {.budget = &exchange->worker->shared->memory}};
    exchange->relay.sink = stored_sink(&exchange->stored);
    exchange->outcome.route = ROUTE_RESPONSES;
}

void relay_route_serve(struct exchange *exchange) {
    const struct http_request *http = exchange->http;
    struct policy policy = policy_apply(exchange->worker->config, NULL);
    struct headers headers = {0};
    struct transfer_request request = {.method = http->method.data, .headers = &headers};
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
    exchange_add_upstream_headers(exchange, &policy, &headers);
    struct slice encoding = headers_get(&http->headers, "content-encoding");
    if (encoding.size && request.uploads) /* the body is passed on still encoded */
        headers_add(&headers, S("Content-Encoding"), encoding);
    relay_start(&exchange->relay, &request);
    headers_free(&headers);
    buf_free(&path);
    buf_free(&query);
    buf_free(&url);
}
