#include "bridge/relay.h"

#include "base/clock.h"

/* The body's length, or UNKNOWN_LENGTH. Content-Length does not apply to a body that is chunked, or
 * that libcurl decodes. */
static int64_t length_of(const struct relay *relay, const struct headers *headers) {
    uint64_t length = 0;
    bool holds = (relay->keeps_encoding || !headers_get(headers, "content-encoding").size) &&
                 !headers_get(headers, "transfer-encoding").size &&
                 slice_to_uint(headers_get(headers, "content-length"), &length) &&
                 length <= INT64_MAX;
    return holds ? (int64_t)length : UNKNOWN_LENGTH;
}

static void on_head(void *context, int status, const struct headers *headers) {
    struct relay *relay = context;
    struct headers forwarded = {0};
    headers_forward(&forwarded, headers);
    HEADERS_EACH(header, headers)
        if (relay->keeps_encoding && slice_is_nocase(header.name, "content-encoding"))
            headers_append(&forwarded, header);
    relay->has_head = true;
    relay->sink.events->head(relay->sink.context, status, &forwarded, length_of(relay, headers));
    headers_free(&forwarded);
}

static void on_data(void *context, struct slice bytes) {
    struct relay *relay = context;
    if (!relay->outcome->first_output_at)
        relay->outcome->first_output_at = clock_now();
    relay->sink.events->data(relay->sink.context, bytes);
}

static void on_end(void *context, const struct api_error *failure) {
    struct relay *relay = context;
    relay->transfer = NULL;
    relay->outcome->upstream_done_at = clock_now();
    if (failure)
        outcome_note_failure(relay->outcome, failure);
    if (failure && !relay->has_head)
        sink_send_error(relay->sink, failure, NULL);
    else
        relay->sink.events->end(relay->sink.context, !failure);
}

static void on_drained(void *context) {
    struct relay *relay = context;
    relay->drained(relay->sink.context);
}

void relay_start(struct relay *relay, const struct transfer_request *request) {
    static const struct transfer_events events = {on_head, on_data, on_end, on_drained};
    relay->outcome->calls++;
    if (!relay->outcome->sent_at)
        relay->outcome->sent_at = clock_now();
    struct transfer_request sent = *request;
    sent.keeps_encoding = headers_get(request->headers, "accept-encoding").data != NULL;
    relay->keeps_encoding = sent.keeps_encoding;
    relay->transfer = relay->transport->start(relay->transport, &sent, &events, relay);
}

bool relay_has_sent_body(const struct relay *relay) {
    return !relay->transfer || relay->transport->has_sent_body(relay->transfer);
}

void relay_pause(struct relay *relay, bool paused) {
    if (relay->transfer)
        relay->transport->pause(relay->transfer, paused);
}

void relay_cancel(struct relay *relay) {
    if (relay->transfer)
        relay->transport->cancel(relay->transfer);
    relay->transfer = NULL;
}
