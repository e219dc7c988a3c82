/* What the sink hears. A stream's head waits for its first output, so that an early failure still
 * gets a status of its own. */
#include "base/clock.h"
#include "bridge/quirks.h"
#include "bridge/state.h"

static struct loop *loop_of(const struct bridge *bridge) {
    return pool_loop(bridge->pool);
}

static void add_report(struct bridge *bridge) {
    const struct outcome *outcome = bridge->outcome;
    headers_set(&bridge->reply_headers, "X-Chat2Responses-Route",
                slice_of(route_name(outcome->route)));
    if (outcome->changes.count) {
        struct buf text = {0};
        changes_write(&outcome->changes, &text);
        headers_set(&bridge->reply_headers, "X-Chat2Responses-Changes", buf_slice(&text));
        buf_free(&text);
    }
}

/* The upstream's headers, for a body that is not the upstream's. */
static struct headers *translated_headers(struct bridge *bridge) {
    headers_remove(&bridge->reply_headers, "etag");
    headers_remove(&bridge->reply_headers, "location");
    add_report(bridge);
    return &bridge->reply_headers;
}

static void send_head(struct bridge *bridge, int status, int64_t length) {
    bridge->head_sent = true;
    bridge->sink.events->head(bridge->sink.context, status, &bridge->reply_headers, length);
    headers_free(&bridge->reply_headers);
}

static void send_events(struct bridge *bridge, struct slice events) {
    if (!bridge->head_sent) {
        struct headers *headers = translated_headers(bridge);
        headers_set(headers, "Content-Type", S("text/event-stream; charset=utf-8"));
        headers_set(headers, "Cache-Control", S("no-cache"));
        headers_set(headers, "X-Accel-Buffering", S("no")); /* for an nginx in front */
        send_head(bridge, 200, UNKNOWN_LENGTH);
    }
    bridge->last_output = loop_now(loop_of(bridge));
    bridge->sink.events->data(bridge->sink.context, events);
}

static void beat(void *context) {
    struct bridge *bridge = context;
    int64_t now = loop_now(loop_of(bridge));
    if (bridge->paused)
        bridge->last_output = now;
    if (now >= bridge->last_output + bridge->options.heartbeat)
        send_events(bridge, S(": keep-alive\n\n"));
    timer_set(loop_of(bridge), &bridge->heartbeat, bridge->last_output + bridge->options.heartbeat);
}

static void give_up_usage(void *context) {
    struct bridge *bridge = context;
    reply_give_up_usage(bridge->reply);
    answer_update(bridge);
}

void answer_init(struct bridge *bridge) {
    bridge->heartbeat = (struct timer){.run = beat, .context = bridge};
    bridge->usage_wait = (struct timer){.run = give_up_usage, .context = bridge};
    bridge->last_output = loop_now(loop_of(bridge));
}

void answer_start_heartbeat(struct bridge *bridge) {
    if (bridge->rules.stream && bridge->options.heartbeat)
        timer_set(loop_of(bridge), &bridge->heartbeat,
                  bridge->last_output + bridge->options.heartbeat);
}

void answer_close(struct bridge *bridge) {
    if (bridge->ended)
        return;
    bridge->ended = true;
    legs_stop(bridge);
    relay_cancel(&bridge->relay);
    timer_cancel(loop_of(bridge), &bridge->heartbeat);
    timer_cancel(loop_of(bridge), &bridge->usage_wait);
    bridge_let_go(bridge);
    if (bridge->outcome->sent_at)
        bridge->outcome->upstream_done_at = clock_now();
    if (bridge->reply)
        reply_summarise(bridge->reply, &bridge->outcome->reply);
}

void answer_fail(struct bridge *bridge, const struct api_error *error) {
    outcome_note_failure(bridge->outcome, error);
    answer_close(bridge);
    if (!bridge->head_sent) {
        sink_send_error(bridge->sink, error, translated_headers(bridge));
        return;
    }
    struct buf event = {0};
    reply_put_error_event(error, &event);
    send_events(bridge, buf_slice(&event));
    buf_free(&event);
    bridge->sink.events->end(bridge->sink.context, true);
}

static void finish(struct bridge *bridge) {
    struct buf object = buf_take(reply_output(bridge->reply));
    if (reply_lacked_reasoning(bridge->reply))
        quirks_learn(bridge->options.quirks, bridge->quirks_key, QUIRK_WITHHOLDS_REASONING);
    answer_close(bridge);
    reply_free(bridge->reply); /* before the sink makes a third copy of its text */
    bridge->reply = NULL;
    claim_set(&bridge->claim, 0);
    if (bridge->rules.stream)
        bridge->sink.events->end(bridge->sink.context, true);
    else
        sink_send(bridge->sink, 200, translated_headers(bridge), "application/json",
                  buf_slice(&object));
    buf_free(&object);
}

void answer_update(struct bridge *bridge) {
    struct buf *output = reply_output(bridge->reply);
    if (output->size && !bridge->outcome->first_output_at)
        bridge->outcome->first_output_at = clock_now();
    if (output->size && bridge->rules.stream) {
        send_events(bridge, buf_slice(output));
        buf_free(output);
    }
    enum reply_state state = reply_state(bridge->reply);
    if (state == REPLY_FAILED) {
        struct api_error *error = reply_error(bridge->reply);
        translation_rename_param(&bridge->attempt->translation, &error->param);
        answer_fail(bridge, error);
    } else if (state == REPLY_DONE) {
        finish(bridge);
    } else if (bridge_account(bridge) && state == REPLY_AWAITS_USAGE && bridge->options.stop_wait &&
               !bridge->usage_wait.place) {
        timer_set(loop_of(bridge), &bridge->usage_wait,
                  loop_now(loop_of(bridge)) + bridge->options.stop_wait);
    }
}

static void relayed_head(void *context, int status, const struct headers *headers, int64_t length) {
    struct bridge *bridge = context;
    if (status / 100 == 2)
        bridge_learn(bridge);
    headers_copy(&bridge->reply_headers, headers);
    add_report(bridge);
    if (bridge->relay.transfer && transfer_has_sent_body(bridge->relay.transfer))
        bridge_let_go(bridge);
    send_head(bridge, status, length);
}

static void relayed_data(void *context, struct slice bytes) {
    struct bridge *bridge = context;
    bridge->sink.events->data(bridge->sink.context, bytes);
}

static void relayed_end(void *context, bool whole) {
    struct bridge *bridge = context;
    answer_close(bridge);
    bridge->sink.events->end(bridge->sink.context, whole);
}

struct sink answer_relayed(struct bridge *bridge) {
    static const struct sink_events events = {relayed_head, relayed_data, relayed_end};
    return (struct sink){&events, bridge};
}
