#include "bridge/collector.h"

void collector_ask_for_plain_reply(struct headers *headers) {
    static const char *const names[] = {"Accept-Encoding", "Range", "If-None-Match",
                                        "If-Modified-Since"};
    for (size_t at = 0; at < COUNT_OF(names); at++)
        headers_remove(headers, names[at]);
}

static void take_head(void *context, int status, const struct headers *headers, int64_t length) {
    struct collector *collector = context;
    if (collector->wants && !collector->wants(status)) {
        collector->others.events->head(collector->others.context, status, headers, length);
        return;
    }
    collector->status = status;
    headers_copy(&collector->headers, headers);
    headers_remove(&collector->headers, "etag");
}

static bool make_room(struct collector *collector, size_t size) {
    if (size > collector->max_reply)
        return api_error_set(&collector->error, 502, "upstream_reply_too_large",
                             "The upstream's reply is larger than %zu bytes (max-reply).",
                             collector->max_reply);
    return claim_try(&collector->memory, size) ||
           over_budget_error(&collector->error, &collector->memory, size);
}

static void take_data(void *context, struct slice bytes) {
    struct collector *collector = context;
    if (!collector->status) {
        collector->others.events->data(collector->others.context, bytes);
        return;
    }
    if (!collector->error.status && make_room(collector, collector->body.size + bytes.size))
        buf_add(&collector->body, bytes);
    /* If the relay has no transfer, these bytes are the relay's own error reply, and take_end()
     * follows. */
    if (collector->error.status && collector->relay->transfer) {
        relay_cancel(collector->relay);
        collector->done(collector->context);
    }
}

static void take_end(void *context, bool whole) {
    struct collector *collector = context;
    if (!collector->status) {
        collector->others.events->end(collector->others.context, whole);
        return;
    }
    if (!whole)
        api_error_set(&collector->error, 502, "upstream_interrupted",
                      "The upstream gave no whole reply.");
    collector->done(collector->context);
}

struct sink collector_sink(struct collector *collector) {
    static const struct sink_events events = {take_head, take_data, take_end};
    return (struct sink){&events, collector};
}

static void drop_body(struct collector *collector) {
    buf_free(&collector->body);
    claim_set(&collector->memory, 0);
}

void collector_answer(struct collector *collector, struct buf *rewritten, struct sink sink) {
    struct outcome *outcome = collector->relay->outcome;
    if (collector->error.status) {
        if (!*outcome->error_code)
            outcome_note_failure(outcome, &collector->error);
        sink_send_error(sink, &collector->error, &collector->headers);
    } else if (rewritten->size) {
        drop_body(collector); /* free the original first, since the sink copies `rewritten` */
        sink_send(sink, 200, &collector->headers, "application/json", buf_slice(rewritten));
    } else {
        sink_send(sink, collector->status, &collector->headers, NULL, buf_slice(&collector->body));
    }
    buf_free(rewritten);
    collector_free(collector);
}

void collector_free(struct collector *collector) {
    drop_body(collector);
    headers_free(&collector->headers);
    api_error_free(&collector->error);
}
