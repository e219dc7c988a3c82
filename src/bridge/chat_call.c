#include "bridge/chat_call.h"

#include "base/clock.h"
#include "translate/reply/chat_observer.h"
#include "translate/reply/upstream_error.h"

enum { MAX_ERROR_BYTES = 64 * 1024 };

struct chat_call {
    struct relay relay;
    struct output *output;
    const struct chat_call_events *events;
    void *context;
    bool holds_errors;
    bool is_observed; /* the reply is a 2xx, and is scanned for usage and finish reasons */
    struct chat_observer observer;
    int error_status; /* 0 unless an error is being held back */
    struct headers error_headers;
    struct buf error_body;
};

static void on_head(void *context, int status, const struct headers *headers, int64_t length) {
    struct chat_call *call = context;
    if (call->holds_errors && status / 100 != 2) {
        call->error_status = status;
        headers_copy(&call->error_headers, headers);
        return;
    }
    call->is_observed = status / 100 == 2;
    call->events->begun(call->context, status);
    output_relayed_head(call->output, status, headers, length);
}

static void observe(struct chat_call *call, struct slice bytes) {
    bool had_output = call->observer.has_output;
    chat_observer_feed(&call->observer, bytes);
    if (!had_output) /* Chat's first chunk has only the role, and does not count as output */
        call->relay.outcome->first_output_at = call->observer.has_output ? clock_now() : 0;
}

static void on_data(void *context, struct slice bytes) {
    struct chat_call *call = context;
    if (call->error_status) {
        buf_add(&call->error_body, slice_head(bytes, MAX_ERROR_BYTES - call->error_body.size));
        return;
    }
    call->output->sink.events->data(call->output->sink.context, bytes);
    if (call->is_observed)
        observe(call, bytes);
}

static void on_end(void *context, bool whole) {
    struct chat_call *call = context;
    if (!call->error_status) {
        call->events->ended(call->context, whole);
        return;
    }
    struct api_error error = {0};
    upstream_error_from_http(call->error_status, buf_slice(&call->error_body), &error);
    call->events->failed(call->context, &error, &call->error_headers);
    api_error_free(&error);
}

struct chat_call *chat_call_start(struct transport *transport,
                                  const struct transfer_request *request, struct output *output,
                                  bool holds_errors, const struct chat_call_events *events,
                                  void *context) {
    static const struct sink_events sink_events = {on_head, on_data, on_end};
    struct chat_call *call = alloc_bytes(sizeof *call);
    *call = (struct chat_call){
        .relay = {.transport = transport, .sink = {&sink_events, call}, .outcome = output->outcome},
        .output = output,
        .events = events,
        .context = context,
        .holds_errors = holds_errors};
    relay_start(&call->relay, request);
    return call;
}

void chat_call_stop(struct chat_call *call) {
    relay_cancel(&call->relay);
    chat_observer_summarise(&call->observer, &call->relay.outcome->reply);
}

struct relay *chat_call_relay(struct chat_call *call) {
    return &call->relay;
}

void chat_call_free(struct chat_call *call) {
    if (!call)
        return;
    headers_free(&call->error_headers);
    buf_free(&call->error_body);
    alloc_free(call);
}
