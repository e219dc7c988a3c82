/* The state READING: passes the reply on to the client, or discards a useless reply and resends. */
#include "bridge/machine.h"
#include "bridge/observed.h"

static void start_heartbeat(struct bridge *bridge) {
    if (bridge->spec.stream && bridge->options.heartbeat)
        output_start_heartbeat(&bridge->output, bridge->reply, bridge->options.heartbeat);
}

static void learn_from_reply(struct bridge *bridge) {
    bridge_learn(bridge,
                 observed_in_reply(bridge->reply, &bridge->options.translation, bridge->known));
}

/* Handles the only two cases in which a request is resent although the model has run: unexpected
 * reasoning has used up the token limit, or the answer ignored response_format. The client has seen
 * nothing of such a reply. Returns whether the request was resent. */
static bool resend_if_useless(struct bridge *bridge) {
    struct outbound *outbound = bridge->outbound;
    bool has_begun = bridge->output.has_begun;
    if (!outbound || bridge->outcome->first_output_at)
        return false;
    /* For a stored completion, do not resend after a heartbeat. The heartbeat gave the client an
     * id, and fetching that id later must return the answer that the client got. */
    if (reply_needs_allowance(bridge->reply) && !(has_begun && bridge->spec.stored)) {
        quirk_set *quirks = &outbound->options.capabilities.quirks;
        *quirks = (*quirks | QUIRK_REASONS) & ~(quirk_set)QUIRK_DOES_NOT_REASON;
        bridge_stop_reading(bridge);
        headers_free(&bridge->output.headers);
        bridge_start_translating(bridge);
        return true;
    }
    if (reply_state(bridge->reply) == REPLY_FAILED &&
        reply_ignored(bridge->reply) & REPLY_BROKE_FORMAT && !has_begun &&
        has_last_resort(&outbound->request, &outbound->options)) {
        capabilities_add(&bridge->suspected,
                         observed_in_reply(bridge->reply, &outbound->options, bridge->known));
        api_error_copy(&outbound->error, reply_error(bridge->reply));
        bridge_start_relaying(bridge, CHAT_CAUSE_IGNORED);
        return true;
    }
    return false;
}

static void complete_reply(struct bridge *bridge) {
    struct buf object = buf_take(reply_output(bridge->reply));
    bridge_finish(bridge);
    bridge_release_reply(bridge); /* free the reply first, since the sink copies `object` */
    claim_set(&bridge->memory, 2 * object.size);
    if (bridge->spec.stream)
        output_end_stream(&bridge->output);
    else
        output_object(&bridge->output, buf_slice(&object));
    buf_free(&object);
    claim_set(&bridge->memory, 0);
}

static void fail_with_reply(struct bridge *bridge) {
    struct api_error *error = reply_error(bridge->reply);
    quirk_set quirk = carry_over_note_failure(&bridge->carry_over, error);
    bridge_learn(bridge, (struct capabilities){.quirks = quirk});
    translation_rename_param(&bridge->translation, &error->param);
    bridge_fail(bridge, error);
}

static void on_turn_saved(void *context) {
    start_heartbeat(context);
    bridge_flush_reply(context);
}

void bridge_flush_reply(struct bridge *bridge) {
    if (resend_if_useless(bridge))
        return;
    if (carry_over_save(&bridge->carry_over, on_turn_saved, bridge)) {
        output_stop_heartbeat(&bridge->output); /* a heartbeat would flush the waiting output */
        return;
    }
    enum reply_state state = reply_state(bridge->reply);
    struct buf *translated = reply_output(bridge->reply);
    bool is_first = translated->size && !bridge->outcome->first_output_at;
    if (state >= REPLY_DONE)
        learn_from_reply(bridge);
    /* The headers, which list the changes, are about to be sent. */
    if (state >= REPLY_DONE || is_first)
        report_ignored(bridge->reply, &bridge->spec, &bridge->outcome->changes);
    if (is_first)
        bridge->outcome->first_output_at = clock_now();
    if (translated->size && bridge->spec.stream) {
        output_events(&bridge->output, buf_slice(translated));
        buf_free(translated);
    }
    if (state == REPLY_FAILED) {
        fail_with_reply(bridge);
    } else if (state == REPLY_DONE) {
        complete_reply(bridge);
    } else if (bridge_claim_memory(bridge) && state == REPLY_AWAITS_USAGE &&
               bridge->options.stop_wait && !timer_is_set(&bridge->usage_wait)) {
        timer_set(bridge->loop, &bridge->usage_wait,
                  loop_now(bridge->loop) + bridge->options.stop_wait);
    }
}

static void on_usage_overdue(void *context) {
    struct bridge *bridge = context;
    reply_give_up_usage(bridge->reply);
    bridge_flush_reply(bridge);
}

void bridge_prepare_reply(struct bridge *bridge) {
    struct reply *discarded = bridge->reply;
    struct reply_spec discarded_spec = bridge->spec;
    bridge->spec = bridge->translation.spec;
    bridge->translation.spec = (struct reply_spec){0};
    bridge->reply = reply_new(
        &bridge->spec,
        &(struct reply_options){.now = time(NULL),
                                .max_held = bridge->options.max_reply,
                                .memory = bridge->shared.memory,
                                .carry = bridge->shared.carry ? &bridge->carry_over.carry : NULL,
                                .continues = bridge->output.has_begun ? discarded : NULL});
    reply_free(discarded);
    reply_spec_free(&discarded_spec);
    bridge->usage_wait = (struct timer){.run = on_usage_overdue, .context = bridge};
    if (!bridge->outcome->sent_at)
        bridge->outcome->sent_at = clock_now();
    start_heartbeat(bridge);
}

/* A stream can last long, so its request is freed as early as possible. Two things can delay that
 * until the first output: a resend may still be needed, or carry-over may be waiting for the first
 * event to decide whether to hash the conversation. A non-streamed reply ends soon anyway. */
void bridge_release_request_of_stream(struct bridge *bridge) {
    struct carry *carry = &bridge->carry_over.carry;
    if (bridge->state != BRIDGE_READING || !bridge->outbound || !bridge->translation.streams)
        return;
    bool is_needed = bridge->spec.json_format || bridge->spec.lacks_allowance ||
                     (carry->cache && !carry->has_seen_response);
    if (is_needed && !bridge->outcome->first_output_at)
        return;
    if (carry->cache)
        carry_prepare_to_keep(carry, bridge->spec.client_tools);
    bridge_release_request(bridge);
}

void bridge_start_reading(struct bridge *bridge) {
    bridge_set_state(bridge, BRIDGE_READING);
    bridge->suspected.quirks |= carry_over_note_accepted(&bridge->carry_over);
    bridge_learn(bridge, bridge->suspected);
    bridge_release_request_of_stream(bridge);
}
