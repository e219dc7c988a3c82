#include "server/guard.h"
#include "server/monitoring.h"
#include "server/routes.h"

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
    const struct http_request *http = exchange->http;
    if (!guard_web_pages(exchange->worker->config, &http->headers, is_preflight(http), error))
        /* A browser hides this reply from the page, so the message goes in the log as well. */
        buf_set(&exchange->outcome.error_detail, buf_slice(&error->message));
    else if (is_preflight(http))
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
    struct api_error error = {0};
    if (service >= SERVICE_METRICS)
        check_request(exchange, &error);
    if (error.status)
        exchange_fail(exchange, &error);
    else if (service >= SERVICE_METRICS && is_preflight(exchange->http))
        sink_send(exchange_sink(exchange), 204, NULL, NULL, S(""));
    else if (service <= SERVICE_METRICS)
        monitoring_answer(exchange->worker->shared, service, exchange_sink(exchange));
    return exchange->state == EXCHANGE_ANSWERED;
}
