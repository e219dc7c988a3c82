/* Requests for other API paths go to the upstream unchanged, except as Azure's URLs require. Their
 * replies come back unchanged too, except for stored completions and renamed models. */
#include "bridge/models.h"
#include "bridge/stored.h"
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
    if (backlog > (exchange_may_buffer(exchange) ? MAX_UPLOAD_BACKLOG : 0))
        http_pause_upload(exchange->http, true);
}

static void choose_body(struct exchange *exchange, struct transfer_request *request) {
    static const struct rope nothing = {0};
    const struct http_request *http = exchange->http;
    if (exchange->state != EXCHANGE_UPLOADING) {
        chat_request_write(&exchange->body.request, &exchange->edited_body);
        request->body = &exchange->edited_body;
    } else if (http->length != 0 && exchange->target.service != SERVICE_STORED &&
               !slice_is(http->method, "HEAD")) {
        request->uploads = true;
        request->upload_length = http->length < 0 ? UNKNOWN_LENGTH : http->length;
        exchange->relay.drained = resume_upload;
    } else if (slice_is(http->method, "POST") || slice_is(http->method, "PUT") ||
               slice_is(http->method, "PATCH")) {
        request->body = &nothing;
    }
}

static void rewrite_reply(struct exchange *exchange, struct buf *out) {
    const struct target *target = &exchange->target;
    struct collector *reply = &exchange->collector;
    struct buf name = {0};
    buf_add_percent_decoded(&name, target->model);
    if (target->service == SERVICE_STORED)
        stored_rewrite(reply, target->completion, slice_is(exchange->http->method, "DELETE"), out);
    else if (name.size)
        models_rewrite_one(reply, buf_slice(&name), out);
    else
        models_rewrite_list(reply, exchange->worker->config, out);
    buf_free(&name);
}

static void on_collected(void *context) {
    struct exchange *exchange = context;
    struct buf rewritten = {0};
    if (!exchange->collector.error.status)
        rewrite_reply(exchange, &rewritten);
    collector_answer(&exchange->collector, &rewritten, exchange_sink(exchange));
}

static void collect_reply(struct exchange *exchange, struct headers *headers) {
    exchange->collector = (struct collector){.relay = &exchange->relay,
                                             .max_reply = exchange->worker->config->max_reply,
                                             .memory = {.budget = exchange->memory.budget},
                                             .done = on_collected,
                                             .context = exchange};
    exchange->relay.sink = collector_sink(&exchange->collector);
    collector_ask_for_plain_reply(headers);
}

/* Both bodies are passed on as they are, so their encodings are for the two ends to agree on. */
static void forward_encodings(const struct http_request *http, bool uploads, struct headers *out) {
    struct slice sent = headers_get(&http->headers, "content-encoding");
    struct slice accepted = headers_get(&http->headers, "accept-encoding");
    if (sent.size && uploads)
        headers_add(out, S("Content-Encoding"), sent);
    if (accepted.size)
        headers_set(out, "Accept-Encoding", accepted);
}

/* Appends the upstream's path, and returns whether the reply must be rewritten. A completion that
 * was made through the proxy is stored upstream as a response. A renamed model is asked for under
 * its new name, and under the policy of its rule. */
static bool choose_path(struct exchange *exchange, struct policy *policy, struct buf *path) {
    const struct config *config = exchange->worker->config;
    const struct target *target = &exchange->target;
    struct slice id =
        target->service == SERVICE_STORED ? stored_response_id(target->completion) : S("");
    if (id.size) {
        buf_printf(path, "/responses/%.*s", SLICE_ARGS(id));
        exchange->outcome.route = ROUTE_RESPONSES;
        return true;
    }
    struct buf name = {0};
    buf_add_percent_decoded(&name, target->model);
    bool is_renamed = name.size && models_find_renamed(config, buf_slice(&name), policy, path);
    buf_free(&name);
    if (is_renamed)
        return true;
    buf_add(path, target->path);
    return target->service == SERVICE_MODELS && !target->model.size && models_has_old_names(config);
}

void relay_route_serve(struct exchange *exchange) {
    const struct http_request *http = exchange->http;
    struct policy policy = policy_apply(exchange->worker->config, NULL);
    struct headers headers = {0};
    struct transfer_request request = {.method = http->method.data, .headers = &headers};
    exchange->outcome.route = ROUTE_RELAY;
    exchange->relay = (struct relay){.transport = exchange->transport,
                                     .sink = exchange_sink(exchange),
                                     .outcome = &exchange->outcome};
    struct buf path = {0};
    struct buf query = {0};
    struct buf url = {0};
    bool rewrites = choose_path(exchange, &policy, &path);
    target_add_query(&exchange->target, !exchange->target.is_azure && !policy.endpoint->is_dated,
                     &query);
    endpoint_url(policy.endpoint, buf_slice(&path), buf_slice(&query), buf_slice(&exchange->model),
                 &url);
    request.url = buf_text(&url);
    exchange_add_upstream_headers(exchange, &policy, &headers);
    if (rewrites) {
        collect_reply(exchange, &headers);
        if (slice_is(http->method, "HEAD")) /* the length is that of the rewritten body */
            request.method = "GET";
    } else {
        choose_body(exchange, &request);
        forward_encodings(http, request.uploads, &headers);
    }
    relay_start(&exchange->relay, &request);
    headers_free(&headers);
    buf_free(&path);
    buf_free(&query);
    buf_free(&url);
}
