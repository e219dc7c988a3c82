#include "bridge/calls.h"

enum { MAX_ERROR_BYTES = 256 * 1024 };

static size_t choice_of(const struct upstream_call *call) {
    return (size_t)(call - call->all->items);
}

static void on_head(void *context, int status, const struct headers *headers) {
    struct upstream_call *call = context;
    call->status = status;
    call->state = status / 100 == 2 ? CALL_ACCEPTED : CALL_READING_ERROR;
    if (call->state == CALL_ACCEPTED)
        call->all->events->accepted(call->all->context, headers);
    else
        headers_forward(&call->error_headers, headers);
}

static void report_rejection(struct upstream_call *call) {
    calls_stop(call->all, choice_of(call), false);
    call->state = CALL_REJECTED;
    call->all->events->rejected(call->all->context, call);
}

static void on_data(void *context, struct slice bytes) {
    struct upstream_call *call = context;
    if (call->state == CALL_ACCEPTED) {
        call->all->events->data(call->all->context, choice_of(call), bytes);
        return;
    }
    buf_add(&call->error_body, bytes);
    if (call->error_body.size > MAX_ERROR_BYTES)
        report_rejection(call);
}

static void on_end(void *context, const struct api_error *failure) {
    struct upstream_call *call = context;
    call->transfer = NULL;
    /* Still a rejection, even if the error's body was cut short. */
    if (call->state == CALL_READING_ERROR) {
        report_rejection(call);
        return;
    }
    call->state = CALL_ACCEPTED;
    call->all->events->end(call->all->context, choice_of(call), failure);
}

static void forget_error(struct upstream_call *call) {
    headers_free(&call->error_headers);
    buf_free(&call->error_body);
}

unsigned calls_send(struct calls *calls, size_t count, const struct transfer_request *request) {
    static const struct transfer_events events = {on_head, on_data, on_end, NULL};
    if (!calls->items)
        calls->items = alloc_zeroed(count * sizeof *calls->items);
    calls->count = count;
    unsigned sent = 0;
    for (struct upstream_call *call = calls->items; call < calls->items + count; call++) {
        if (call->state == CALL_ACCEPTED)
            continue;
        forget_error(call);
        *call = (struct upstream_call){.all = calls, .state = CALL_WAITING};
        call->transfer = calls->transport->start(calls->transport, request, &events, call);
        if (calls->paused)
            calls->transport->pause(call->transfer, true);
        sent++;
    }
    return sent;
}

bool calls_are_pending(const struct calls *calls) {
    for (const struct upstream_call *call = calls->items; call < calls->items + calls->count;
         call++)
        if (call->transfer &&
            (call->state != CALL_ACCEPTED || !calls->transport->has_sent_body(call->transfer)))
            return true;
    return false;
}

const struct upstream_call *calls_find(const struct calls *calls, enum call_state state) {
    for (size_t at = 0; at < calls->count; at++)
        if (calls->items[at].state == state)
            return &calls->items[at];
    return NULL;
}

void calls_pause(struct calls *calls, bool paused) {
    calls->paused = paused;
    for (size_t at = 0; at < calls->count; at++)
        if (calls->items[at].transfer)
            calls->transport->pause(calls->items[at].transfer, paused);
}

void calls_stop(struct calls *calls, size_t choice, bool is_complete) {
    struct transfer *transfer = calls->items[choice].transfer;
    calls->items[choice].transfer = NULL;
    if (transfer && is_complete && calls->transport->has_sent_body(transfer))
        calls->transport->abandon(transfer);
    else if (transfer)
        calls->transport->cancel(transfer);
}

void calls_free(struct calls *calls) {
    for (size_t at = 0; at < calls->count; at++) {
        calls_stop(calls, at, false);
        forget_error(&calls->items[at]);
    }
    alloc_free(calls->items);
    calls->items = NULL;
    calls->count = 0;
}
