/* The states NEW, LOOKING_UP, TRANSLATING and IDENTIFYING: everything before a call is sent. */
#include "bridge/machine.h"
#include "bridge/quirks.h"

static void translate(void *context) {
    struct bridge *bridge = context;
    struct outbound *outbound = bridge->outbound;
    int64_t began = clock_now();
    translation_free(&bridge->translation);
    headers_free(&outbound->error_headers);
    translate_request(&outbound->request, &outbound->options, &bridge->translation,
                      &outbound->error);
    bridge->translation_time = clock_now() - began;
}

static void on_identified(void *context) {
    struct bridge *bridge = context;
    identify_free(bridge->identification);
    bridge->identification = NULL;
    bridge_start_translating(bridge);
}

static void on_translated(void *context) {
    struct bridge *bridge = context;
    struct outbound *outbound = bridge->outbound;
    bridge->outcome->translating += bridge->translation_time;
    if (!bridge->outcome->calls && identify_is_needed(outbound, &bridge->translation)) {
        bridge_set_state(bridge, BRIDGE_IDENTIFYING);
        bridge->identification = identify_start(outbound, bridge->shared.quirks,
                                                bridge->calls.transport, on_identified, bridge);
        return;
    }
    if (bridge_can_start_over(bridge))
        bridge->outcome->changes.count = 0;
    changes_merge(&bridge->outcome->changes, &bridge->translation.changes);
    outbound->needs_chat = bridge->translation.needs_chat;
    if (bridge->translation.takes_chat && bridge_can_take_chat(bridge))
        bridge_start_relaying(bridge, CHAT_CAUSE_UNTRANSLATABLE);
    else if (outbound->error.status)
        bridge_fail_as_rejected(bridge);
    else if (bridge_claim_memory(bridge))
        bridge_start_sending(bridge);
}

/* Runs `work` and then `done`. For a large request the work goes to another thread, unless accepted
 * calls are being read, since their callbacks would use the bridge at the same time. */
static void work_on_request(struct bridge *bridge, loop_callback *work, loop_callback *done) {
    const struct chat_request *request = &bridge->outbound->request;
    bool is_in_use = calls_find(&bridge->calls, CALL_ACCEPTED);
    bridge->offload = (struct offload){.work = work, .done = done, .context = bridge};
    offload_run(&bridge->offload, bridge->loop,
                is_in_use ? 0 : json_work(buf_slice(&request->body), &request->arena));
}

void bridge_start_translating(struct bridge *bridge) {
    bridge_set_state(bridge, BRIDGE_TRANSLATING);
    work_on_request(bridge, translate, on_translated);
}

static void look_up(void *context) {
    struct bridge *bridge = context;
    carry_over_look_up(&bridge->carry_over, bridge->outbound);
}

static void on_fetched(void *context) {
    struct bridge *bridge = context;
    carry_over_restore(&bridge->carry_over, bridge->outbound);
    bridge_start_translating(bridge);
}

static void on_looked_up(void *context) {
    struct bridge *bridge = context;
    if (!carry_over_fetch(&bridge->carry_over, on_fetched, bridge))
        on_fetched(bridge);
}

void bridge_start_preparing(void *context) {
    struct bridge *bridge = context;
    struct outbound *outbound = bridge->outbound;
    struct request_options *options = &outbound->options;
    struct quirks *quirks = bridge->shared.quirks;
    int64_t now = loop_now(bridge->loop);
    outcome_note_model(bridge->outcome, chat_request_model(&outbound->request));
    if (bridge->outcome->route == ROUTE_CHAT) {
        bridge_start_relaying(bridge, CHAT_CAUSE_RULE);
        return;
    }
    identify_from_memory(outbound, quirks, now);
    bridge->model_key = outbound->model_key;
    quirks_recall(quirks, bridge->model_key, now, &bridge->known);
    capabilities_add(&options->capabilities, bridge->known);
    if (bridge->known.quirks & QUIRK_CHAT_ONLY && options->may_use_chat) {
        bridge_start_relaying(bridge, CHAT_CAUSE_MODEL);
    } else {
        bridge_set_state(bridge, BRIDGE_LOOKING_UP);
        work_on_request(bridge, look_up, on_looked_up);
    }
}
