/* The state RELAYING: the upstream's Chat endpoint answers. */
#include "bridge/machine.h"

static void on_begun(void *context, int status) {
    struct bridge *bridge = context;
    enum chat_cause cause = bridge->outcome->chat_cause;
    outbound_report_chat_route(bridge->outbound, &bridge->translation, bridge->outcome);
    bridge->suspected.quirks |= cause == CHAT_CAUSE_MODEL ? QUIRK_CHAT_ONLY : 0;
    if (status / 100 == 2 && (cause == CHAT_CAUSE_MODEL || cause == CHAT_CAUSE_IGNORED))
        bridge_learn(bridge, bridge->suspected);
    if (relay_has_sent_body(chat_call_relay(bridge->chat_call)))
        bridge_release_request(bridge);
}

static void on_ended(void *context, bool whole) {
    struct bridge *bridge = context;
    bridge_finish(bridge);
    bridge->output.sink.events->end(bridge->output.sink.context, whole);
}

/* A rule's new model may reject sampling fields or a reasoning effort on Chat too. This adapts the
 * request, and returns true if a resend could help. The two endpoints may differ, so the adjustment
 * is remembered only for a model that Responses does not serve. */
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

static void on_failed(void *context, struct api_error *error, const struct headers *headers) {
    struct bridge *bridge = context;
    struct outbound *outbound = bridge->outbound;
    enum chat_cause cause = bridge->outcome->chat_cause;
    bool is_untranslatable = cause == CHAT_CAUSE_UNTRANSLATABLE;
    bridge->outcome->first_output_at = 0; /* the relay counted the error's body as output */
    if (adjust_to_rejection(bridge, error)) {
        bridge_start_relaying(bridge, cause);
    } else if (is_chats_error_the_answer(bridge) ||
               (is_untranslatable && !rejection_is_by_endpoint(error))) { /* such as a 429 */
        outbound_report_chat_route(outbound, &bridge->translation, bridge->outcome);
        headers_copy(&bridge->output.headers, headers);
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
    static const struct chat_call_events events = {on_begun, on_ended, on_failed};
    struct outbound *outbound = bridge->outbound;
    bridge_set_state(bridge, BRIDGE_RELAYING);
    bridge_stop_reading(bridge);
    bridge_release_reply(bridge);
    chat_call_free(bridge->chat_call);
    bridge->chat_call = NULL;
    if (!translate(bridge, cause))
        return;
    outcome_note_chat(bridge->outcome, cause, &outbound->error);
    bool holds_errors = outbound->options.renamed || !is_chats_error_the_answer(bridge);
    struct transfer_request request =
        outbound_to_chat(outbound, &bridge->translation, !bridge->outcome->calls);
    if (bridge_claim_memory(bridge))
        bridge->chat_call = chat_call_start(bridge->calls.transport, &request, &bridge->output,
                                            holds_errors, &events, bridge);
}
