#include "server/router.h"

#include "server/guard.h"
#include "server/routes.h"

enum { MAX_MODEL_LEN = 256 };

static bool is_in_loop(const struct exchange *exchange) {
    HEADERS_EACH(header, &exchange->http->headers)
        if (slice_is_nocase(header.name, "via") &&
            slice_contains(header.value, exchange->worker->shared->via.data))
            return true;
    return false;
}

static bool is_well_formed(struct exchange *exchange, struct api_error *error) {
    struct http_request *http = exchange->http;
    const char *problem = target_parse(&exchange->target, http->method, http->target);
    if (http->malformed)
        return api_error_set(error, 400, "malformed_request", "The request is malformed: %s.",
                             http->malformed);
    if (http->headers_too_large)
        return api_error_set(error, 431, "headers_too_large",
                             "The request's headers are too large.");
    return !problem || api_error_set(error, 400, "invalid_url",
                                     "The request's target is refused: %s.", problem);
}

static bool admit(struct exchange *exchange, struct api_error *error) {
    struct http_request *http = exchange->http;
    if (is_in_loop(exchange))
        return api_error_set(
            error, 508, "proxy_loop",
            "The proxy has sent this request to itself, in a loop. Its upstream must be the "
            "API's server.");
    return guard_client_key(exchange->worker->config, &http->headers, error) &&
           exchange_admit(exchange, error);
}

static void start_body(struct exchange *exchange, bool is_parsed) {
    const struct http_request *http = exchange->http;
    exchange_set_state(exchange, is_parsed ? EXCHANGE_READING : EXCHANGE_UPLOADING);
    if (!is_parsed)
        relay_route_serve(exchange);
    else if (!request_body_begin(&exchange->body, http->length,
                                 headers_get(&http->headers, "content-encoding")))
        exchange_fail(exchange, &exchange->body.error);
}

/* Many servers read JSON under any Content-Type, so this looks at the body's first bytes. In doubt
 * the body is parsed, and refused if parsing fails, because a body relayed unread could reach the
 * wrong server. */
static bool may_be_json_object(const struct headers *headers, struct slice start) {
    start = slice_trim(start);
    if (!start.size || start.data[0] == '{' || start.data[0] == '\xef' /* a byte-order mark */ ||
        headers_get(headers, "content-encoding").size)
        return true;
    bool may_be_utf16 = start.data[0] == '\0' || (unsigned char)start.data[0] >= 0xfe;
    return may_be_utf16 && slice_contains_nocase(headers_get(headers, "content-type"), "json");
}

static void on_begin(void *context, struct http_request *http) {
    struct exchange *exchange = http->context = exchange_new(context, http);
    struct api_error error = {0};
    if (is_well_formed(exchange, &error) && local_route_serve(exchange))
        return;
    if (error.status || !admit(exchange, &error)) {
        exchange_fail(exchange, &error);
        return;
    }
    buf_add_percent_decoded(&exchange->model, exchange->target.deployment);
    exchange->body.is_translated = exchange->target.service == SERVICE_CHAT;
    if (exchange->body.is_translated || !relay_route_needs_json(exchange))
        start_body(exchange, exchange->body.is_translated);
}

static void on_data(struct http_request *http, struct slice bytes) {
    struct exchange *exchange = http->context;
    if (exchange->state == EXCHANGE_NEW)
        start_body(exchange, may_be_json_object(&http->headers, bytes));
    if (exchange->state == EXCHANGE_UPLOADING)
        relay_route_upload(exchange, bytes);
    else if (exchange->state == EXCHANGE_READING && !request_body_add(&exchange->body, bytes))
        exchange_fail(exchange, &exchange->body.error);
    exchange_update_memory(exchange);
}

static void on_parsed(void *context) {
    struct request_body *body = context;
    struct exchange *exchange = OWNER_OF(body, struct exchange, body);
    exchange_update_memory(exchange);
    exchange->outcome.translating += body->parsing_time;
    if (body->error.status) {
        exchange_fail(exchange, &body->error);
        return;
    }
    if (exchange->target.deployment.size) /* as on Azure, the path overrides the body's model */
        chat_request_set_model(&body->request, buf_slice(&exchange->model));
    else
        buf_add(&exchange->model, slice_head(chat_request_model(&body->request), MAX_MODEL_LEN));
    exchange_set_state(exchange, EXCHANGE_SERVING);
    if (exchange->target.service == SERVICE_CHAT)
        chat_route_serve(exchange);
    else
        relay_route_serve(exchange);
}

static void on_complete(struct http_request *http) {
    struct exchange *exchange = http->context;
    if (exchange->state == EXCHANGE_NEW) /* the body was empty */
        start_body(exchange, false);
    if (exchange->state == EXCHANGE_UPLOADING) {
        exchange_set_state(exchange, EXCHANGE_SERVING);
        relay_route_upload(exchange, S(""));
    } else {
        exchange_set_state(exchange, EXCHANGE_PARSING);
        request_body_parse(&exchange->body, exchange->worker->loop, on_parsed);
    }
}

static void on_too_slow(struct http_request *http) {
    struct api_error error = {0};
    api_error_set(&error, 408, "request_timeout",
                  "The request's body came too slowly (client-timeout).");
    exchange_fail(http->context, &error);
}

static void on_drained(struct http_request *http) {
    exchange_drained(http->context);
}

static void on_finish(struct http_request *http, bool client_left) {
    exchange_finish(http->context, client_left);
}

const struct http_events router_events = {on_begin,    on_data,    on_complete,
                                          on_too_slow, on_drained, on_finish};
