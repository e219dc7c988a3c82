/* The state SENDING: sends the calls to Responses until each is accepted, and handles rejections.
 * With several choices, the accepted calls are read while others are still being sent. */
#include "bridge/machine.h"

/* Whether the adjustment changes how the reply must be translated. Such an adjustment cannot be
 * made once the reply has begun. */
static bool changes_reply(const struct bridge *bridge, struct capabilities adjustment) {
    return adjustment.quirks & QUIRK_NO_TOKEN_LIMIT || adjustment.reserved_names ||
           (adjustment.missing_efforts && bridge->spec.lacks_allowance);
}

static void apply_remedy(struct bridge *bridge, struct remedy remedy) {
    struct request_options *options = &bridge->outbound->options;
    switch (remedy.kind) {
    case REMEDY_ADJUST:
        if (changes_reply(bridge, remedy.adjustment) && !bridge_can_start_over(bridge))
            break;
        capabilities_add(&bridge->suspected, remedy.lesson);
        capabilities_add(&options->capabilities, remedy.adjustment);
        bridge_start_translating(bridge);
        return;
    case REMEDY_LESS_ALLOWANCE:
        options->reasoning_allowance = remedy.allowance;
        bridge_start_translating(bridge);
        return;
    case REMEDY_WITHOUT_REASONING:
        carry_over_leave_out(&bridge->carry_over, bridge->outbound);
        bridge->suspected.quirks &= ~(quirk_set)(QUIRK_NEEDS_ITEM_IDS | QUIRK_NO_ITEM_IDS);
        bridge_start_translating(bridge);
        return;
    case REMEDY_CHAT_MODEL:
        if (!options->may_use_chat || !bridge_can_take_chat(bridge))
            break;
        bridge_start_relaying(bridge, CHAT_CAUSE_MODEL);
        return;
    case REMEDY_LAST_RESORT:
        if (!has_last_resort(&bridge->outbound->request, options) || !bridge_can_take_chat(bridge))
            break;
        bridge_start_relaying(bridge, CHAT_CAUSE_REJECTED);
        return;
    case REMEDY_NONE:
        break;
    }
    bridge_fail_as_rejected(bridge);
}

/* A resend waits until every call has been answered, so that no call still borrows the old body. */
static void advance_if_all_answered(struct bridge *bridge) {
    if (bridge->state != BRIDGE_SENDING || calls_are_pending(&bridge->calls))
        return;
    const struct upstream_call *rejected = calls_find(&bridge->calls, CALL_REJECTED);
    if (rejected)
        apply_remedy(bridge,
                     outbound_take_rejection(bridge->outbound, &bridge->translation, rejected));
    else
        bridge_start_reading(bridge);
}

static void on_call_accepted(void *context, const struct headers *headers) {
    struct bridge *bridge = context;
    if (!bridge->output.has_begun && bridge->output.headers.packed.size == 0)
        headers_forward(&bridge->output.headers, headers);
    advance_if_all_answered(bridge);
}

static void on_call_rejected(void *context, const struct upstream_call *call) {
    struct bridge *bridge = context;
    /* An error with no remedy fails the request at once, whatever happens to the other calls. */
    if (bridge->calls.count > 1 &&
        outbound_take_rejection(bridge->outbound, &bridge->translation, call).kind == REMEDY_NONE)
        bridge_fail_as_rejected(bridge);
    advance_if_all_answered(bridge);
}

static void on_call_data(void *context, size_t choice, struct slice bytes) {
    struct bridge *bridge = context;
    int64_t began = clock_now();
    bridge->carry_over.carry.now = began;
    reply_feed(bridge->reply, choice, bytes);
    bridge->outcome->translating += clock_now() - began;
    if (!reply_wants_more(bridge->reply, choice))
        calls_stop(&bridge->calls, choice, reply_has_all(bridge->reply, choice));
    bridge_flush_reply(bridge);
    advance_if_all_answered(bridge);
    bridge_release_request_of_stream(bridge);
}

static void on_call_end(void *context, size_t choice, const struct api_error *failure) {
    struct bridge *bridge = context;
    int64_t began = clock_now();
    bridge->carry_over.carry.now = began;
    reply_end(bridge->reply, choice, failure);
    bridge->outcome->translating += clock_now() - began;
    bridge_flush_reply(bridge);
    advance_if_all_answered(bridge);
}

const struct call_events bridge_call_events = {on_call_accepted, on_call_rejected, on_call_data,
                                               on_call_end};

void bridge_start_sending(struct bridge *bridge) {
    bridge_set_state(bridge, BRIDGE_SENDING);
    bool is_resend = bridge->outcome->calls > 0;
    if (bridge_can_start_over(bridge))
        bridge_prepare_reply(bridge);
    size_t count = bridge->spec.extra_choices + 1;
    struct transfer_request request =
        outbound_to_responses(bridge->outbound, &bridge->translation, count == 1 && !is_resend);
    if (bridge->sent) {
        buf_clear(bridge->sent);
        rope_flatten(request.body, bridge->sent);
    }
    bridge->outcome->calls += calls_send(&bridge->calls, count, &request);
}
