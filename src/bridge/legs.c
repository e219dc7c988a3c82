/* The calls to /responses: one for each choice. */
#include "base/clock.h"
#include "bridge/state.h"
#include "translate/reply/upstream_error.h"

enum { MOST_ERROR_BYTES = 256 * 1024 };

static bool succeeded(const struct leg *leg) {
    return leg->status / 100 == 2;
}

static void on_head(void *context, int status, const struct headers *headers) {
    struct leg *leg = context;
    struct bridge *bridge = leg->bridge;
    leg->status = status;
    if (!succeeded(leg)) {
        headers_forward(&leg->failed_headers, headers);
        return;
    }
    if (leg->attempt == bridge->attempt)
        bridge_learn(bridge);
    if (!bridge->head_sent && bridge->reply_headers.packed.size == 0)
        headers_forward(&bridge->reply_headers, headers);
    /* An object follows its headers at once, and until then the request can wait to be hashed. */
    bridge->legs_unanswered -= transfer_has_sent_body(leg->transfer);
    if (bridge->legs_unanswered == 0 && bridge->attempt->traits.streams)
        bridge_let_go(bridge);
}

static void stop(struct leg *leg) {
    struct reply *reply = leg->bridge->reply;
    if (leg->transfer && reply && reply_has_all(reply, leg->index) &&
        transfer_has_sent_body(leg->transfer))
        transfer_abandon(leg->transfer);
    else if (leg->transfer)
        transfer_cancel(leg->transfer);
    leg->transfer = NULL;
    headers_free(&leg->failed_headers);
    buf_free(&leg->failed_body);
}

static void take_refusal(struct leg *leg) {
    struct api_error error = {0};
    upstream_error_from_http(leg->status, buf_slice(&leg->failed_body), &error);
    bridge_take_refusal(leg->bridge, leg, &error);
    api_error_free(&error);
}

static void on_data(void *context, struct slice bytes) {
    struct leg *leg = context;
    struct bridge *bridge = leg->bridge;
    if (!succeeded(leg)) {
        buf_add(&leg->failed_body, bytes);
        if (leg->failed_body.size > MOST_ERROR_BYTES)
            take_refusal(leg);
        return;
    }
    int64_t began = clock_now();
    reply_feed(bridge->reply, leg->index, bytes);
    bridge->outcome->translating += clock_now() - began;
    if (!reply_wants_more(bridge->reply, leg->index))
        stop(leg);
    answer_update(bridge);
}

static void on_end(void *context, const struct api_error *failure) {
    struct leg *leg = context;
    struct bridge *bridge = leg->bridge;
    leg->transfer = NULL;
    if (leg->status && !succeeded(leg)) { /* the status stands, even if its body was cut */
        take_refusal(leg);
        return;
    }
    int64_t began = clock_now();
    reply_end(bridge->reply, leg->index, failure);
    bridge->outcome->translating += clock_now() - began;
    answer_update(bridge);
}

void leg_send(struct leg *leg) {
    static const struct transfer_events events = {on_head, on_data, on_end, NULL};
    struct bridge *bridge = leg->bridge;
    struct outbound *outbound = bridge->outbound;
    const struct attempt *attempt = bridge->attempt;
    stop(leg);
    leg->status = 0;
    leg->attempt = attempt;
    bridge->outcome->calls++;
    /* A client's key would make one call of several, or replay the refusal that is being mended. */
    if (bridge->leg_count > 1 || attempt->older)
        headers_remove(&outbound->headers, "Idempotency-Key");
    if (attempt->traits.streams != bridge->rules.stream)
        headers_remove(&outbound->headers, "Accept");
    struct buf url = {0};
    endpoint_url(&outbound->endpoint, S("/responses"), buf_slice(&outbound->query), S(""), &url);
    leg->transfer =
        transfer_start(bridge->pool,
                       &(struct transfer_request){.method = "POST",
                                                  .url = buf_text(&url),
                                                  .headers = &outbound->headers,
                                                  .body = &attempt->translation.body,
                                                  .long_lived = attempt->traits.streams},
                       &events, leg);
    transfer_pause(leg->transfer, bridge->paused);
    buf_free(&url);
}

void legs_pause(struct bridge *bridge) {
    for (size_t at = 0; at < bridge->leg_count; at++)
        if (bridge->legs[at].transfer)
            transfer_pause(bridge->legs[at].transfer, bridge->paused);
}

void legs_stop(struct bridge *bridge) {
    for (size_t at = 0; at < bridge->leg_count; at++)
        stop(&bridge->legs[at]);
}
