/* The state RELAYING: the upstream's Chat endpoint answers. */
#include "base/clock.h"
#include "bridge/machine.h"
#include "translate/reply/upstream_error.h"

enum { MAX_ERROR_BYTES = 64 * 1024 };

static void on_head(void *context, int status, const struct headers *headers, int64_t length) {
    struct bridge *bridge = context;
    struct chat_call *call = bridge->chat_call;
    enum chat_cause cause = bridge->outcome->chat_cause;
    call->is_success = status / 100 == 2;
    outbound_report_chat_route(bridge->outbound, &bridge->translation, bridge->outcome);
    bridge->suspected.quirks |= cause == CHAT_CAUSE_MODEL ? QUIRK_CHAT_ONLY : 0;
    if (call->is_success && (cause == CHAT_CAUSE_MODEL || cause == CHAT_CAUSE_IGNORED))
        bridge_learn(bridge, bridge->suspected);
    if (relay_has_sent_body(&call->relay))
        bridge_release_request(bridge);
    output_relayed_head(&bridge->output, status, headers, length);
}

static void on_data(void *context, struct slice bytes) {
    struct bridge *bridge = context;
    struct chat_observer *observer = &bridge->chat_call->observer;
    bridge->output.sink.events->data(bridge->output.sink.context, bytes);
    if (!bridge->chat_call->is_success)
        return;
    bool had_output = observer->has_output;
    chat_observer_feed(observer, bytes);
    if (!had_output) /* Chat's first chunk has only the role, and does not count as output */
        bridge->outcome->first_output_at = observer->has_output ? clock_now() : 0;
}

static void on_end(void *context, bool whole) {
    struct bridge *bridge = context;
    bridge_finish(bridge);
    bridge->output.sink.events->end(bridge->output.sink.context, whole);
}

/* A rule's new model may reject sampling fields or a reasoning effort on Chat too. This adapts the
 * request, and returns true if a resend could help. What Chat rejects may be fine on Responses, so
 * the adjustment is remembered only if the model is Chat-only. */
static bool adjust_to_rejection(struct bridge *bridge, const struct api_error *error) {
    struct outbound *outbound = bridge->outbound;
    if (!outbound->options.renamed)
        return false;
    struct remedy remedy =
        remedy_for(error->status, error,
                   (struct attempt){&outbound->request, &outbound->options, &bridge->translation});
    if (remedy.kind != REMEDY_ADJUST)
        return false;
    capabilities_add(&outbound->options.capabilities, remedy.adjustment);
    if (bridge->outcome->chat_cause == CHAT_CAUSE_MODEL)
        capabilities_add(&bridge->suspected, remedy.lesson);
    return true;
}

/* Whether an error from the Chat endpoint goes to the client. If not, Chat was only a last resort,
 * and the client gets the original error. */
static bool is_chats_error_the_answer(const struct bridge *bridge) {
    enum chat_cause cause = bridge->outcome->chat_cause;
    return cause == CHAT_CAUSE_RULE || cause == CHAT_CAUSE_MODEL ||
           (cause == CHAT_CAUSE_UNTRANSLATABLE && bridge->outbound->options.loss == LOSS_CHAT);
}

static void handle_error(struct bridge *bridge, const struct api_error *error) {
    struct outbound *outbound = bridge->outbound;
    enum chat_cause cause = bridge->outcome->chat_cause;
    bool is_untranslatable = cause == CHAT_CAUSE_UNTRANSLATABLE;
    bridge->outcome->first_output_at = 0; /* the relay counted the error's body as output */
    /* Never resend after a truncated error: the missing part might say that the model has run. */
    bool is_whole = !bridge->chat_call->error.error.status;
    if (is_whole && adjust_to_rejection(bridge, error)) {
        bridge_start_relaying(bridge, cause);
    } else if (is_chats_error_the_answer(bridge) ||
               (is_untranslatable && !(is_whole && rejection_is_by_endpoint(error)))) {
        outbound_report_chat_route(outbound, &bridge->translation, bridge->outcome);
        headers_copy(&bridge->output.headers, &bridge->chat_call->error.headers);
        bridge_fail(bridge, error);
    } else if (is_untranslatable && !outbound->needs_chat) {
        /* Chat was preferred for this request but is not required, so go back to Responses. */
        outcome_note_chat(bridge->outcome, CHAT_CAUSE_NONE, NULL);
        outbound->options.may_use_chat = false;
        bridge_start_translating(bridge);
    } else {
        outcome_note_chat(bridge->outcome, CHAT_CAUSE_NONE, NULL);
        if (is_untranslatable)
            outbound_explain_chat_rejection(outbound, error);
        bridge_fail_as_rejected(bridge);
    }
}

static void on_error_collected(void *context) {
    struct bridge *bridge = context;
    const struct collector *reply = &bridge->chat_call->error;
    struct api_error error = {0};
    upstream_error_from_http(reply->status, buf_slice(&reply->body), &error);
    handle_error(bridge, &error);
    api_error_free(&error);
}

static bool is_error(int status) {
    return status / 100 != 2;
}

static void start_call(struct bridge *bridge, const struct transfer_request *request) {
    static const struct sink_events events = {on_head, on_data, on_end};
    struct chat_call *call = bridge->chat_call = NEW(struct chat_call);
    call->relay =
        (struct relay){bridge->calls.transport, {&events, bridge}, .outcome = bridge->outcome};
    if (bridge->outbound->options.renamed || !is_chats_error_the_answer(bridge)) {
        collector_ask_for_plain_reply(&bridge->outbound->headers);
        call->error = (struct collector){.relay = &call->relay,
                                         .max_reply = MAX_ERROR_BYTES,
                                         .done = on_error_collected,
                                         .context = bridge,
                                         .wants = is_error,
                                         .others = call->relay.sink};
        call->relay.sink = collector_sink(&call->error);
    }
    relay_start(&call->relay, request);
}

void bridge_stop_relaying(struct bridge *bridge) {
    struct chat_call *call = bridge->chat_call;
    if (!call)
        return;
    relay_cancel(&call->relay);
    chat_observer_summarise(&call->observer, &bridge->outcome->reply);
    collector_free(&call->error);
    alloc_free(call);
    bridge->chat_call = NULL;
}

/* Builds the request for the Chat endpoint. Fails the request, and returns false, if Chat would
 * ignore part of it. */
static bool translate(struct bridge *bridge, enum chat_cause cause) {
    struct outbound *outbound = bridge->outbound;
    struct api_error error = {0};
    translation_free(&bridge->translation);
    if (cause == CHAT_CAUSE_RULE) { /* the old model gets the client's request, unchecked */
        chat_request_write(&outbound->request, &bridge->translation.body);
        return true;
    }
    if (translate_for_chat(&outbound->request, &outbound->options, &bridge->translation, &error))
        return true;
    changes_merge(&bridge->outcome->changes, &bridge->translation.changes);
    bridge_fail(bridge, &error);
    api_error_free(&error);
    return false;
}

void bridge_start_relaying(struct bridge *bridge, enum chat_cause cause) {
    struct outbound *outbound = bridge->outbound;
    bridge_set_state(bridge, BRIDGE_RELAYING);
    bridge_stop_reading(bridge);
    bridge_release_reply(bridge);
    bridge_stop_relaying(bridge);
    if (!translate(bridge, cause))
        return;
    outcome_note_chat(bridge->outcome, cause, &outbound->error);
    struct transfer_request request =
        outbound_to_chat(outbound, &bridge->translation, !bridge->outcome->calls);
    if (bridge_claim_memory(bridge))
        start_call(bridge, &request);
}
