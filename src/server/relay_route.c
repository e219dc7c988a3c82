/* Requests for other API paths go to the upstream unchanged, except as Azure's URLs require. Their
 * replies come back unchanged too, except for stored completions and renamed models. */
#include "bridge/models.h"
#include "bridge/stored.h"
#include "server/routes.h"
#include "translate/reply/upstream_error.h"

enum { MAX_UPLOAD_BACKLOG = 128 * 1024 };

static bool is_legacy_completion(const struct target *target) {
    return slice_is(target->path, "/completions") || slice_is(target->path, "/completions/");
}

/* The body is parsed to find its model in three cases: (1) a rule routes non-Chat paths by model;
 * (2) an error about a renamed model may need explaining; (3) the model must move between the body
 * and the path, because only one of client and upstream uses Azure's /deployments/MODEL URLs. */
bool relay_route_needs_json(const struct exchange *exchange) {
    const struct config *config = exchange->worker->config;
    const struct target *target = &exchange->target;
    bool is_needed = config->renames && is_legacy_completion(target) &&
                     !headers_get(&exchange->http->headers, "content-encoding").size;
    if (target->deployment.size)
        is_needed |= !policy_for_other_path(config, buf_slice(&exchange->model)).endpoint->is_dated;
    else
        is_needed |=
            config->routes_other_paths || (endpoint_names_model(&config->upstream, target->path) &&
                                           !*config->upstream.deployment);
    return is_needed && target->service == SERVICE_RELAY && exchange->http->length != 0 &&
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

static void explain_unrenamed(struct exchange *exchange) {
    struct collector *reply = &exchange->collector;
    upstream_error_from_http(reply->status, buf_slice(&reply->body), &reply->error);
    struct buf *message = &reply->error.message;
    buf_printf(message,
               "%s A rule of the proxy renames this model, but rules rename only Chat requests. "
               "This request to /v1/completions was relayed with the old name.",
               slice_ends_with(buf_slice(message), ".") ? "" : ".");
}

static void on_collected(void *context) {
    struct exchange *exchange = context;
    struct buf rewritten = {0};
    if (!exchange->collector.error.status && exchange->target.service == SERVICE_RELAY)
        explain_unrenamed(exchange);
    else if (!exchange->collector.error.status)
        rewrite_reply(exchange, &rewritten);
    collector_answer(&exchange->collector, &rewritten, exchange_sink(exchange));
}

/* `wants` is NULL to collect any reply. */
static void collect_reply(struct exchange *exchange, bool (*wants)(int status),
                          struct headers *request_headers) {
    exchange->collector = (struct collector){.relay = &exchange->relay,
                                             .max_reply = exchange->worker->config->max_reply,
                                             .memory = {.budget = exchange->memory.budget},
                                             .done = on_collected,
                                             .context = exchange,
                                             .wants = wants,
                                             .others = exchange_sink(exchange)};
    exchange->relay.sink = collector_sink(&exchange->collector);
    collector_ask_for_plain_reply(request_headers);
}

/* A wrong key, a rate limit and a failure of the server are never about the model's name. */
static bool may_be_about_model(int status) {
    return status / 100 == 4 && status != 401 && status != 429;
}

/* Request and reply bodies are relayed unchanged, so the client and the upstream negotiate
 * compression between themselves. */
static void forward_encodings(const struct http_request *http, bool uploads, struct headers *out) {
    struct slice sent = headers_get(&http->headers, "content-encoding");
    struct slice accepted = headers_get(&http->headers, "accept-encoding");
    if (sent.size && uploads)
        headers_add(out, S("Content-Encoding"), sent);
    if (accepted.size)
        headers_set(out, "Accept-Encoding", accepted);
}

/* Appends the upstream path, and returns whether the reply must be rewritten. A completion that was
 * made through the proxy is stored upstream as a response, so it is fetched from /responses. A
 * renamed model is looked up by its new name, and `*policy` becomes its rule's policy. */
static bool choose_path(struct exchange *exchange, struct slice model, struct policy *policy,
                        struct buf *path) {
    const struct config *config = exchange->worker->config;
    const struct target *target = &exchange->target;
    struct slice id =
        target->service == SERVICE_STORED ? stored_response_id(target->completion) : S("");
    if (id.size) {
        buf_printf(path, "/responses/%.*s", SLICE_ARGS(id));
        exchange->outcome.route = ROUTE_RESPONSES;
        return true;
    }
    const struct rule *rule = target->model.size ? rule_find(config, model) : NULL;
    if (rule && rule->chat >= 1 && rule->sets_old_upstream) {
        /* The rule has rolled back to the old upstream. Ask that one: the new one may be gone. */
        *policy = policy_of_side(config, rule, ROUTE_CHAT);
    } else if (rule_renames(rule, model)) {
        *policy = policy_of_side(config, rule, ROUTE_RESPONSES);
        buf_add_text(path, "/models/");
        /* Servers expect the separators in names like org/model and ft:model:org unencoded. */
        buf_add_percent_encoded(path, slice_of(rule->rename), "-._~/:@");
        return true;
    }
    buf_add(path, target->path);
    return target->service == SERVICE_MODELS && !target->model.size && models_has_old_names(config);
}

/* Appends the model that the request names, in its path or in a parsed body. */
static void add_model(struct exchange *exchange, struct buf *out) {
    const struct target *target = &exchange->target;
    buf_add_percent_decoded(out, target->model.size ? target->model : target->deployment);
    if (!out->size)
        buf_add(out, chat_request_model(&exchange->body.request));
}

void relay_route_serve(struct exchange *exchange) {
    const struct http_request *http = exchange->http;
    const struct config *config = exchange->worker->config;
    struct headers headers = {0};
    struct transfer_request request = {.method = http->method.data, .headers = &headers};
    exchange->outcome.route = ROUTE_RELAY;
    exchange->relay = (struct relay){.transport = exchange->transport,
                                     .sink = exchange_sink(exchange),
                                     .outcome = &exchange->outcome};
    struct buf model = {0};
    struct buf path = {0};
    struct buf query = {0};
    struct buf url = {0};
    add_model(exchange, &model);
    struct policy policy = policy_for_other_path(config, buf_slice(&model));
    bool rewrites = choose_path(exchange, buf_slice(&model), &policy, &path);
    exchange_add_upstream_query(exchange, &policy,
                                !exchange->target.is_azure && !policy.endpoint->is_dated, &query);
    endpoint_url(policy.endpoint, buf_slice(&path), buf_slice(&query), buf_slice(&exchange->model),
                 &url);
    request.url = buf_text(&url);
    exchange_add_upstream_headers(exchange, &policy, &headers);
    if (rewrites) {
        collect_reply(exchange, NULL, &headers);
        if (slice_is(http->method, "HEAD")) /* Content-Length must be that of the rewritten body */
            request.method = "GET";
    } else {
        choose_body(exchange, &request);
        forward_encodings(http, request.uploads, &headers);
    }
    if (!request.uploads && is_legacy_completion(&exchange->target) && model.size &&
        rule_renames(rule_find(config, buf_slice(&model)), buf_slice(&model)))
        collect_reply(exchange, may_be_about_model, &headers);
    relay_start(&exchange->relay, &request);
    headers_free(&headers);
    buf_free(&model);
    buf_free(&path);
    buf_free(&query);
    buf_free(&url);
}
