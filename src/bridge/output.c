#include "bridge/output.h"

#include "translate/reply/upstream_error.h"
#include "upstream/transport.h"

static void add_report(struct output *output) {
    const struct outcome *outcome = output->outcome;
    headers_set(&output->headers, "X-Chat2Responses-Route", slice_of(route_name(outcome->route)));
    if (outcome->chat_cause)
        headers_set(&output->headers, "X-Chat2Responses-Cause",
                    slice_of(chat_cause_name(outcome->chat_cause)));
    if (outcome->changes.count) {
        struct buf text = {0};
        changes_write(&outcome->changes, &text);
        headers_set(&output->headers, "X-Chat2Responses-Changes", buf_slice(&text));
        buf_free(&text);
    }
}

/* The headers to send: the upstream's, without those that describe the untranslated body, plus the
 * proxy's report. */
static struct headers *translated_headers(struct output *output) {
    headers_remove(&output->headers, "etag");
    headers_remove(&output->headers, "location");
    add_report(output);
    return &output->headers;
}

static void send_head(struct output *output, int status, int64_t length) {
    output->has_begun = true;
    output->sink.events->head(output->sink.context, status, &output->headers, length);
    headers_free(&output->headers);
}

void output_events(struct output *output, struct slice events) {
    if (!output->has_begun) {
        struct headers *headers = translated_headers(output);
        headers_set(headers, "Content-Type", S("text/event-stream; charset=utf-8"));
        headers_set(headers, "Cache-Control", S("no-cache"));
        /* Stops an nginx in front of this proxy from buffering the stream. */
        headers_set(headers, "X-Accel-Buffering", S("no"));
        send_head(output, 200, UNKNOWN_LENGTH);
    }
    output->last_sent_at = loop_now(output->loop);
    output->sink.events->data(output->sink.context, events);
}

void output_start_heartbeat(struct output *output, struct reply *reply, int64_t interval) {
    output->reply = reply;
    output->heartbeat_interval = interval;
    timer_set(output->loop, &output->heartbeat, output->last_sent_at + interval);
}

void output_stop_heartbeat(struct output *output) {
    timer_cancel(output->loop, &output->heartbeat);
}

static void on_heartbeat_due(void *context) {
    struct output *output = context;
    int64_t now = loop_now(output->loop);
    if (now >= output->last_sent_at + output->heartbeat_interval) {
        struct buf *chunk = reply_output(output->reply);
        if (!output->paused) /* while paused, the client still has unread bytes */
            reply_put_heartbeat(output->reply);
        if (chunk->size)
            output_events(output, buf_slice(chunk));
        buf_free(chunk);
        output->last_sent_at = now;
    }
    timer_set(output->loop, &output->heartbeat, output->last_sent_at + output->heartbeat_interval);
}

void output_end_stream(struct output *output) {
    output->sink.events->end(output->sink.context, true);
}

void output_object(struct output *output, struct slice object) {
    sink_send(output->sink, 200, translated_headers(output), "application/json", object);
}

/* A rate-limit error inside a 200 reply gives its delay only in the message. */
static void add_retry_after(struct output *output, const struct api_error *error) {
    struct buf seconds = {0};
    buf_add_int(&seconds, upstream_error_retry_delay(error));
    if (!slice_is(buf_slice(&seconds), "0"))
        headers_add(&output->headers, S("Retry-After"), buf_slice(&seconds));
    buf_free(&seconds);
}

void output_error(struct output *output, const struct api_error *error) {
    if (!output->has_begun) {
        if (error->status == 429 && !headers_get(&output->headers, "retry-after").data)
            add_retry_after(output, error);
        sink_send_error(output->sink, error, translated_headers(output));
        return;
    }
    struct buf event = {0};
    reply_put_error_event(error, &event);
    output_events(output, buf_slice(&event));
    buf_free(&event);
    output_end_stream(output);
}

void output_relayed_head(struct output *output, int status, const struct headers *headers,
                         int64_t length) {
    headers_copy(&output->headers, headers);
    add_report(output);
    send_head(output, status, length);
}

void output_init(struct output *output, struct sink sink, struct loop *loop,
                 struct outcome *outcome) {
    *output = (struct output){.sink = sink,
                              .loop = loop,
                              .outcome = outcome,
                              .last_sent_at = loop_now(loop),
                              .heartbeat = {.run = on_heartbeat_due, .context = output}};
}

void output_free(struct output *output) {
    output_stop_heartbeat(output);
    headers_free(&output->headers);
}
