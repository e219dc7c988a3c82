#include "server/guard.h"
#include "server/routes.h"

static void send_text(struct exchange *exchange, int status, struct slice text) {
    sink_send(exchange_sink(exchange), status, NULL, "text/plain; charset=utf-8", text);
}

static void send_metrics(struct exchange *exchange) {
    struct shared *shared = exchange->worker->shared;
    struct gauges gauges = shared_gauges(shared);
    struct buf text = {0};
    metrics_write(shared->metrics, &gauges, &text);
    sink_send(exchange_sink(exchange), 200, NULL, METRICS_CONTENT_TYPE, buf_slice(&text));
    buf_free(&text);
}

static bool is_preflight(const struct http_request *http) {
    return slice_is(http->method, "OPTIONS") &&
           headers_get(&http->headers, "access-control-request-method").data;
}

/* TRACE and TRACK make a server echo the request, which could reveal the upstream key. */
static bool is_never_relayed(struct slice method) {
    return slice_is_nocase(method, "TRACE") || slice_is_nocase(method, "TRACK") ||
           slice_is_nocase(method, "CONNECT");
}

/* Sets `error` if the request must not be served. */
static void check_request(struct exchange *exchange, struct api_error *error) {
    const struct target *target = &exchange->target;
    if (!guard_web_pages(exchange->worker->config, &exchange->http->headers, error))
        return;
    if (is_preflight(exchange->http) && !exchange->allows_origin)
        api_error_set(error, 403, "foreign_origin", "This origin is not listed in cors-origins.");
    else if (is_preflight(exchange->http))
        return;
    else if (is_never_relayed(exchange->http->method))
        api_error_set(error, 501, "unsupported_method", "The proxy does not relay %s.",
                      exchange->http->method.data);
    else if (target->service == SERVICE_NONE)
        api_error_set(error, 404, "unknown_url",
                      "This is chat2responses. Send Chat requests to POST /v1/chat/completions.");
    else if (target->service == SERVICE_OTHER_STORED)
        api_error_set(error, 400, "unsupported_route",
                      "Stored completions cannot be listed or updated, nor their messages listed, "
                      "through the Responses API. POST /v1/chat/completions, and GET or DELETE "
                      "/v1/chat/completions/ID, work.");
}

bool local_route_serve(struct exchange *exchange) {
    enum service service = exchange->target.service;
    if (service == SERVICE_HEALTH || service == SERVICE_READINESS) {
        bool fails =
            service == SERVICE_READINESS && atomic_load(&exchange->worker->shared->stopping);
        send_text(exchange, fails ? 503 : 200, fails ? S("stopping\n") : S("ok\n"));
        return true;
    }
    struct api_error error = {0};
    check_request(exchange, &error);
    if (error.status)
        exchange_fail(exchange, &error);
    else if (is_preflight(exchange->http))
        send_text(exchange, 204, S(""));
    else if (service == SERVICE_METRICS)
        send_metrics(exchange);
    return exchange->state == EXCHANGE_ANSWERED;
}
