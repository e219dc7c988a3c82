#include "server/observe/traces/spans.h"

#include "base/clock.h"
#include "upstream/endpoint.h"

#define CHAT_ROUTE "/v1/chat/completions"

struct writer {
    struct otlp *otlp;
    const struct request_span *request;
    const struct request_record *record;
    int64_t epoch;                  /* add to a clock_now() reading to get the time since 1970 */
    const struct call_span *answer; /* the call that gave the whole reply, if one did */
};

static bool is_known_method(struct slice method) {
    static const char *const methods[] = {"POST",    "GET",   "DELETE",  "PUT",   "HEAD",
                                          "OPTIONS", "PATCH", "CONNECT", "TRACE", NULL};
    return slice_is_among(method, methods);
}

static struct slice name_of_method(struct slice method) {
    return is_known_method(method) ? method : S("HTTP");
}

static void add_http(struct otlp *otlp, struct slice method, int status) {
    otlp_add_text(otlp, "http.request.method", is_known_method(method) ? method : S("_OTHER"));
    if (status)
        otlp_add_int(otlp, "http.response.status_code", status);
}

/* Adds error.type: the error's `code` if there is one, or else the HTTP status. */
static void add_error_type(struct otlp *otlp, struct slice code, int status) {
    struct buf number = {0};
    buf_add_int(&number, status);
    otlp_add_text(otlp, "error.type", code.size ? code : buf_slice(&number));
    buf_free(&number);
}

static void add_tokens(struct otlp *otlp, const char *key, int64_t count) {
    if (count != UNKNOWN_TOKENS)
        otlp_add_int(otlp, key, count);
}

static void add_reply(struct otlp *otlp, const struct reply_summary *reply) {
    otlp_add_text(otlp, "gen_ai.response.id", slice_of(reply->id));
    otlp_add_text(otlp, "gen_ai.response.model", slice_of(reply->model));
    VEC(struct slice) reasons = {0};
    for (enum finish finish = 0; finish < FINISH_COUNT; finish++)
        for (unsigned left = reply->finishes[finish]; left; left--)
            VEC_PUSH(&reasons, slice_of(finish_name(finish)));
    otlp_add_texts(otlp, "gen_ai.response.finish_reasons", reasons.items, reasons.count);
    alloc_free(reasons.items);
    if (!reply->has_usage)
        return;
    add_tokens(otlp, "gen_ai.usage.input_tokens", reply->usage.prompt);
    add_tokens(otlp, "gen_ai.usage.output_tokens", reply->usage.completion);
    add_tokens(otlp, "gen_ai.usage.cache_read.input_tokens", reply->usage.cached);
    add_tokens(otlp, "gen_ai.usage.cache_write.input_tokens", reply->usage.cache_write);
    add_tokens(otlp, "gen_ai.usage.reasoning.output_tokens", reply->usage.reasoning);
}

/* Whether the call asks the model for a reply. A Chat request may also make GET calls, to identify
 * the kind of server. */
static bool is_inference(const struct writer *writer, const struct call_span *call) {
    return writer->record->is_chat && slice_is(buf_slice(&call->method), "POST");
}

/* The one call that produced the reply. NULL if there were several, as for n > 1, since their
 * tokens are known only as a sum. */
static const struct call_span *find_answer(const struct writer *writer) {
    const struct call_span *answer = NULL;
    size_t count = 0;
    LIST_EACH(link, &writer->request->calls) {
        const struct call_span *call = OWNER_OF(link, struct call_span, link);
        if (is_inference(writer, call) && call->status / 100 == 2) {
            answer = call;
            count++;
        }
    }
    return count == 1 ? answer : NULL;
}

/* Fills in the members that all of a request's spans share, and opens the span. */
static void open_span(const struct writer *writer, struct otlp_span span) {
    span.trace_id = writer->request->own.trace_id;
    span.trace_state = buf_slice(&writer->request->trace_state);
    span.started_at += writer->epoch;
    span.ended_at += writer->epoch;
    otlp_open_span(writer->otlp, &span);
}

static void add_decisions(struct otlp *otlp, const struct outcome *outcome) {
    struct buf list = {0};
    changes_write(&outcome->changes, &list);
    otlp_add_text(otlp, "chat2responses.route", slice_of(route_name(outcome->route)));
    otlp_add_text(otlp, "chat2responses.changes", buf_slice(&list));
    if (outcome->chat_cause)
        otlp_add_text(otlp, "chat2responses.cause", slice_of(chat_cause_name(outcome->chat_cause)));
    buf_free(&list);
}

static void write_request(const struct writer *writer) {
    struct otlp *otlp = writer->otlp;
    const struct request_span *request = writer->request;
    const struct request_record *record = writer->record;
    struct slice code = slice_of(record->outcome->error_code);
    struct slice target = record->path;
    /* By OpenTelemetry's conventions, a 4xx is not an error in a server span. */
    bool has_failed = record->status >= 500 || (record->status < 400 && code.size);
    open_span(writer,
              (struct otlp_span){.id = request->own.span_id,
                                 .parent_id = request->has_parent ? request->parent_id : NULL,
                                 .name = record->is_chat ? S("POST " CHAT_ROUTE)
                                                         : name_of_method(record->method),
                                 .kind = SPAN_SERVER,
                                 .started_at = record->started_at,
                                 .ended_at = record->ended_at,
                                 .has_failed = has_failed});
    add_http(otlp, record->method, record->status);
    otlp_add_text(otlp, "url.scheme", request->uses_tls ? S("https") : S("http"));
    otlp_add_text(otlp, "url.path", slice_take_until(&target, '?'));
    if (record->is_chat) {
        otlp_add_text(otlp, "http.route", S(CHAT_ROUTE));
        otlp_add_text(otlp, "gen_ai.request.model", record->model);
    }
    if (has_failed)
        add_error_type(otlp, code, record->status);
    if (record->client_left)
        otlp_add_bool(otlp, "chat2responses.client_left", true);
    add_decisions(otlp, record->outcome);
    otlp_add_text(otlp, "chat2responses.side", slice_of(side_name(record_side(record))));
    if (!writer->answer)
        add_reply(otlp, &record->outcome->reply);
    otlp_close_span(otlp);
}

/* Adds the URL's host and port, and returns the host. */
static struct slice add_server(struct otlp *otlp, struct slice url) {
    uint64_t port = slice_starts_with(url, "https:") ? 443 : 80;
    struct slice host = authority_of_url(url);
    slice_to_uint(authority_take_port(&host), &port);
    if (slice_take_prefix(&host, "["))
        slice_take_suffix(&host, "]");
    otlp_add_text(otlp, "server.address", host);
    otlp_add_int(otlp, "server.port", (int64_t)port);
    return host;
}

/* gen_ai.provider.name identifies the API in use, so any OpenAI-compatible server counts as
 * "openai". */
static void add_inference(const struct writer *writer, const struct call_span *call,
                          struct slice host) {
    struct otlp *otlp = writer->otlp;
    otlp_add_text(otlp, "gen_ai.operation.name", S("chat"));
    otlp_add_text(otlp, "gen_ai.provider.name",
                  slice_contains(host, ".azure.") ? S("azure.ai.openai") : S("openai"));
    otlp_add_text(otlp, "gen_ai.request.model", slice_of(writer->record->outcome->model));
    otlp_add_text(otlp, "openai.api.type",
                  slice_ends_with(buf_slice(&call->url), "/responses") ? S("responses")
                                                                       : S("chat_completions"));
    if (writer->record->stream)
        otlp_add_bool(otlp, "gen_ai.request.stream", true);
    if (writer->record->stream && call->status / 100 == 2 && call->first_data_at)
        otlp_add_double(otlp, "gen_ai.response.time_to_first_chunk",
                        (double)(call->first_data_at - call->started_at) / SECOND);
    if (call == writer->answer)
        add_reply(otlp, &writer->record->outcome->reply);
}

static void write_call(const struct writer *writer, const struct call_span *call) {
    struct otlp *otlp = writer->otlp;
    const struct outcome *outcome = writer->record->outcome;
    struct slice method = buf_slice(&call->method);
    struct slice request_id = buf_slice(&call->request_id);
    struct slice code = buf_slice(&call->failure);
    if (!code.size && call == writer->answer) /* a reply can fail after its 200 */
        code = slice_of(outcome->error_code);
    bool has_failed = code.size || call->status >= 400;
    struct buf name = {0};
    buf_add(&name, is_inference(writer, call) ? S("chat ") : name_of_method(method));
    buf_add_text(&name, is_inference(writer, call) ? outcome->model : "");
    open_span(writer, (struct otlp_span){.id = call->id,
                                         .parent_id = writer->request->own.span_id,
                                         .name = slice_trim(buf_slice(&name)),
                                         .kind = SPAN_CLIENT,
                                         .started_at = call->started_at,
                                         .ended_at = call->ended_at ? call->ended_at
                                                                    : writer->record->ended_at,
                                         .has_failed = has_failed});
    buf_free(&name);
    add_http(otlp, method, call->status);
    otlp_add_text(otlp, "url.full", buf_slice(&call->url));
    struct slice host = add_server(otlp, buf_slice(&call->url));
    otlp_add_texts(otlp, "http.response.header.x-request-id", &request_id, request_id.size > 0);
    if (has_failed)
        add_error_type(otlp, code, call->status);
    if (is_inference(writer, call))
        add_inference(writer, call, host);
    otlp_close_span(otlp);
}

size_t spans_write(const struct request_span *request, const struct request_record *record,
                   struct otlp *otlp) {
    struct writer writer = {
        .otlp = otlp, .request = request, .record = record, .epoch = clock_wall() - clock_now()};
    writer.answer = find_answer(&writer);
    write_request(&writer);
    size_t count = 1;
    LIST_EACH(link, &request->calls) {
        write_call(&writer, OWNER_OF(link, struct call_span, link));
        count++;
    }
    return count;
}
