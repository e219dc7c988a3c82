#include "server/observe/traces/trace.h"

#include <endian.h>

#include "base/hash.h"
#include "server/observe/traces/spans.h"

enum { MAX_TRACE_STATE = 512, USUAL_SPANS_SIZE = 2048 };

struct trace {
    struct transport transport;
    struct transport *inner;
    struct exporter *exporter;
    struct request_span span;
    struct buf traceparent;
};

/* One upstream call. The caller receives a pointer to this as its `struct transfer`. */
struct traced_call {
    struct call_span span;
    struct trace *trace;
    struct transfer *inner;
    const struct transfer_events *events;
    void *context;
};

void trace_free(struct trace *trace) {
    if (!trace)
        return;
    LIST_EACH(link, &trace->span.calls) {
        struct traced_call *call = OWNER_OF(link, struct traced_call, span.link);
        buf_free(&call->span.method);
        buf_free(&call->span.url);
        buf_free(&call->span.request_id);
        buf_free(&call->span.failure);
        alloc_free(call);
    }
    buf_free(&trace->span.trace_state);
    buf_free(&trace->traceparent);
    alloc_free(trace);
}

/* The events of a call */

static void on_head(void *context, int status, const struct headers *headers) {
    struct traced_call *call = context;
    call->span.status = status;
    buf_set(&call->span.request_id, headers_get(headers, "x-request-id"));
    call->events->head(call->context, status, headers);
}

static void on_data(void *context, struct slice bytes) {
    struct traced_call *call = context;
    if (!call->span.first_data_at)
        call->span.first_data_at = clock_now();
    call->events->data(call->context, bytes);
}

static void on_end(void *context, const struct api_error *failure) {
    struct traced_call *call = context;
    call->span.ended_at = clock_now();
    if (failure)
        buf_set(&call->span.failure, buf_slice(&failure->code));
    call->events->end(call->context, failure);
}

static void on_drained(void *context) {
    struct traced_call *call = context;
    call->events->drained(call->context);
}

/* The transport */

static struct transfer *start(struct transport *transport, const struct transfer_request *request,
                              const struct transfer_events *events, void *context) {
    static const struct transfer_events own_events = {on_head, on_data, on_end, on_drained};
    struct trace *trace = OWNER_OF(transport, struct trace, transport);
    struct traced_call *call = alloc_bytes(sizeof *call);
    *call = (struct traced_call){
        .span = {.started_at = clock_now()}, .trace = trace, .events = events, .context = context};
    struct slice url = slice_of(request->url);
    buf_add(&call->span.url, slice_take_until(&url, '?'));
    buf_add_text(&call->span.method, request->method);
    random_fill(call->span.id, SPAN_ID_SIZE);
    list_append(&trace->span.calls, &call->span.link);

    struct traceparent parent = trace->span.own;
    memcpy(parent.span_id, call->span.id, SPAN_ID_SIZE);
    struct buf text = {0};
    traceparent_write(&parent, &text);
    struct headers headers = {0};
    headers_copy(&headers, request->headers);
    headers_set(&headers, "traceparent", buf_slice(&text));
    /* With no valid traceparent we start a new trace, so the client's tracestate does not apply. */
    if (!trace->span.has_parent)
        headers_remove(&headers, "tracestate");
    struct transfer_request traced = *request;
    traced.headers = &headers;
    call->inner = trace->inner->start(trace->inner, &traced, &own_events, call);
    headers_free(&headers);
    buf_free(&text);
    return (struct transfer *)call;
}

static struct traced_call *call_of(const struct transfer *transfer) {
    return (struct traced_call *)transfer;
}

static size_t upload(struct transfer *transfer, struct slice bytes) {
    struct traced_call *call = call_of(transfer);
    return call->trace->inner->upload(call->inner, bytes);
}

static bool has_sent_body(const struct transfer *transfer) {
    struct traced_call *call = call_of(transfer);
    return call->trace->inner->has_sent_body(call->inner);
}

static void set_paused(struct transfer *transfer, bool paused) {
    struct traced_call *call = call_of(transfer);
    call->trace->inner->pause(call->inner, paused);
}

static void cancel(struct transfer *transfer) {
    struct traced_call *call = call_of(transfer);
    call->span.ended_at = clock_now();
    call->trace->inner->cancel(call->inner);
}

static void abandon(struct transfer *transfer) {
    struct traced_call *call = call_of(transfer);
    call->span.ended_at = clock_now();
    call->trace->inner->abandon(call->inner);
}

/* The request */

/* Samples by the trace id's last 64 bits, so that all replicas decide alike for one trace. */
static bool is_in_share(const unsigned char *trace_id, double share) {
    uint64_t bits;
    memcpy(&bits, trace_id + TRACE_ID_SIZE - sizeof bits, sizeof bits);
    return share >= 1 || be64toh(bits) < (uint64_t)(share * 0x1p64);
}

struct trace *trace_begin(struct exporter *exporter, const struct headers *headers,
                          struct transport *transport) {
    if (!exporter)
        return NULL;
    const struct config *config = exporter_config(exporter);
    struct traceparent parent;
    struct traceparent own;
    random_fill(&own, offsetof(struct traceparent, is_sampled));
    bool has_parent = traceparent_parse(&parent, headers_get(headers, "traceparent"));
    if (has_parent)
        memcpy(own.trace_id, parent.trace_id, TRACE_ID_SIZE);
    own.is_sampled = has_parent && config->tracing.follows_parent
                         ? parent.is_sampled
                         : is_in_share(own.trace_id, config->tracing.sampled_share);
    if (!own.is_sampled)
        return NULL;
    struct trace *trace = alloc_bytes(sizeof *trace);
    *trace = (struct trace){
        .transport = {transport->loop, start, upload, has_sent_body, set_paused, cancel, abandon,
                      .idle_connections = 0},
        .inner = transport,
        .exporter = exporter,
        .span = {.own = own, .has_parent = has_parent, .uses_tls = config->tls_cert != NULL},
    };
    list_init(&trace->span.calls);
    if (has_parent) {
        struct slice state = headers_get(headers, "tracestate");
        memcpy(trace->span.parent_id, parent.span_id, SPAN_ID_SIZE);
        buf_add(&trace->span.trace_state, state.size <= MAX_TRACE_STATE ? state : S(""));
    }
    return trace;
}

struct transport *trace_transport(struct trace *trace) {
    return &trace->transport;
}

struct slice trace_traceparent(struct trace *trace) {
    if (!trace)
        return S("");
    buf_clear(&trace->traceparent);
    traceparent_write(&trace->span.own, &trace->traceparent);
    return buf_slice(&trace->traceparent);
}

void trace_export(struct trace *trace, const struct request_record *record) {
    if (!trace)
        return;
    struct otlp otlp = {.encoding = exporter_config(trace->exporter)->tracing.encoding};
    buf_reserve(&otlp.out, USUAL_SPANS_SIZE);
    size_t count = spans_write(&trace->span, record, &otlp);
    exporter_add(trace->exporter, buf_slice(&otlp.out), count);
    buf_free(&otlp.out);
}
