#include <assert.h>

#include "bridge/machine.h"
#include "bridge/quirks.h"

void bridge_set_state(struct bridge *bridge, enum bridge_state state) {
    assert(bridge_may_step(bridge->state, state));
    bridge->state = state;
}

void bridge_release_request(struct bridge *bridge) {
    if (!bridge->outbound)
        return;
    translation_drop_body(&bridge->translation);
    carry_release_request(&bridge->carry_over.carry);
    outbound_free(bridge->outbound);
    bridge->outbound = NULL;
    claim_set(&bridge->memory, 0);
}

void bridge_release_reply(struct bridge *bridge) {
    reply_free(bridge->reply);
    bridge->reply = NULL;
}

void bridge_learn(struct bridge *bridge, struct capabilities learned) {
    struct quirks *quirks = bridge->shared.quirks;
    if (!capabilities_include(bridge->known, learned) &&
        quirks_learn(quirks, bridge->model_key, loop_now(bridge->loop), QUIRKS_LIFETIME, learned))
        quirks_log(quirks, bridge->outcome->model, learned);
}

bool bridge_can_start_over(const struct bridge *bridge) {
    return !bridge->outcome->first_output_at && !calls_find(&bridge->calls, CALL_ACCEPTED);
}

bool bridge_can_take_chat(const struct bridge *bridge) {
    return bridge_can_start_over(bridge) && !bridge->output.has_begun;
}

void bridge_stop_reading(struct bridge *bridge) {
    calls_free(&bridge->calls);
    timer_cancel(bridge->loop, &bridge->usage_wait);
    output_stop_heartbeat(&bridge->output);
    store_cancel(&bridge->carry_over.call);
}

void bridge_finish(struct bridge *bridge) {
    bridge_set_state(bridge, BRIDGE_DONE);
    task_cancel(&bridge->start);
    bridge_stop_reading(bridge);
    identify_free(bridge->identification);
    bridge_stop_relaying(bridge);
    carry_over_finish(&bridge->carry_over, bridge->outcome);
    if (!offload_is_running(&bridge->offload))
        bridge_release_request(bridge);
    if (bridge->outcome->sent_at)
        bridge->outcome->upstream_done_at = clock_now();
    if (bridge->reply)
        reply_summarise(bridge->reply, &bridge->outcome->reply);
}

void bridge_fail(struct bridge *bridge, const struct api_error *error) {
    outcome_note_failure(bridge->outcome, error);
    bridge_finish(bridge);
    output_error(&bridge->output, error);
    /* The reply no longer counts against the memory budget, so free it now. */
    bridge_release_reply(bridge);
}

bool bridge_claim_memory(struct bridge *bridge) {
    size_t held = bridge->reply ? reply_memory_needed(bridge->reply) : 0;
    if (bridge->outbound)
        held += outbound_size(bridge->outbound) + bridge->translation.body.own.size +
                carry_held(&bridge->carry_over.carry);
    bridge->memory.is_newcomer = !bridge->outcome->calls;
    if (claim_try(&bridge->memory, held))
        return true;
    struct api_error error = {0};
    over_budget_error(&error, &bridge->memory, held);
    bridge_fail(bridge, &error);
    api_error_free(&error);
    return false;
}

void bridge_fail_as_rejected(struct bridge *bridge) {
    struct outbound *outbound = bridge->outbound;
    struct api_error error = outbound->error;
    outbound->error = (struct api_error){0};
    if ((rejection_is_by_endpoint(&error) || slice_is(buf_slice(&error.code), "model_not_found")) &&
        (bridge->outcome->calls || bridge->translation.untranslatable))
        outbound_explain_renaming(outbound, &error);
    headers_copy(&bridge->output.headers, &outbound->error_headers);
    bridge_fail(bridge, &error);
    api_error_free(&error);
}

struct bridge *bridge_start(const struct bridge_params *params, struct chat_request *request) {
    struct loop *loop = params->transport->loop;
    struct bridge *bridge = alloc_bytes(sizeof *bridge);
    *bridge = (struct bridge){
        .loop = loop,
        .options = params->policy.options,
        .shared = params->shared,
        .outcome = params->outcome,
        .sent = params->sent,
        .memory = {.budget = params->shared.memory},
        .start = {.run = bridge_start_preparing, .context = bridge},
        .outbound = outbound_new(params, request),
        .calls = {params->transport, &bridge_call_events, .context = bridge},
    };
    carry_over_init(&bridge->carry_over, params, bridge->outbound);
    output_init(&bridge->output, params->sink, loop, params->outcome);
    params->outcome->route = params->policy.route;
    claim_set(&bridge->memory, outbound_size(bridge->outbound));
    loop_defer(loop, &bridge->start);
    return bridge;
}

enum bridge_state bridge_state(const struct bridge *bridge) {
    return bridge->state;
}

void bridge_pause(struct bridge *bridge, bool paused) {
    if (paused == bridge->output.paused)
        return;
    bridge->output.paused = paused;
    calls_pause(&bridge->calls, paused);
    if (bridge->chat_call)
        relay_pause(&bridge->chat_call->relay, paused);
}

static void free_finished(void *context) {
    struct bridge *bridge = context;
    bridge_release_request(bridge);
    claim_set(&bridge->memory, 0);
    reply_free(bridge->reply);
    reply_spec_free(&bridge->spec);
    translation_free(&bridge->translation);
    carry_over_free(&bridge->carry_over);
    output_free(&bridge->output);
    alloc_free(bridge);
}

void bridge_free(struct bridge *bridge) {
    if (!bridge)
        return;
    if (bridge->state != BRIDGE_DONE)
        bridge_finish(bridge);
    offload_abandon(&bridge->offload, free_finished, bridge);
}
