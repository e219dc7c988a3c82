/* The state machine that state.h draws. The file is in the order of the states, last first, since
 * each leads on to the ones above it. */
#include "bridge/bridge.h"

#include <assert.h>
#include <stdio.h>

#include "base/thread.h"
#include "bridge/calls.h"
#include "bridge/outbound.h"
#include "bridge/output.h"
#include "bridge/quirks.h"
#include "bridge/relay.h"
#include "translate/carry/carry.h"
#include "translate/reply/reply.h"
#include "translate/reply/upstream_error.h"

struct bridge {
    enum bridge_state state;
    struct loop *loop;
    struct bridge_options options;
    struct bridge_shared shared;
    struct outcome *outcome;
    struct claim memory;
    struct task start;
    struct offload offload;

    struct outbound *outbound; /* NULL once it has been released */
    struct translation translation;
    struct carry carry;
    uint64_t quirks_key;
    unsigned pending_quirks; /* suggested by rejections, and learned if the resend is accepted */

    struct calls calls;
    struct reply_spec spec;
    struct reply *reply;
    struct timer usage_wait;
    struct relay relay;
    struct output output;
};

/* The only place where the state changes. */
static void set_state(struct bridge *bridge, enum bridge_state state) {
    assert(bridge_may_step(bridge->state, state));
    bridge->state = state;
}

static void release_request(struct bridge *bridge) {
    if (!bridge->outbound)
        return;
    translation_drop_body(&bridge->translation);
    carry_release_recalled(&bridge->carry);
    outbound_free(bridge->outbound);
    bridge->outbound = NULL;
    claim_set(&bridge->memory, 0);
}

static void learn(struct bridge *bridge, unsigned quirks) {
    quirks_learn(bridge->shared.quirks, bridge->quirks_key, quirks);
}

/* DONE */

/* Stops all work and completes the outcome. Ending the client's reply is left to the caller. */
static void finish(struct bridge *bridge) {
    set_state(bridge, BRIDGE_DONE);
    task_cancel(&bridge->start);
    offload_cancel(&bridge->offload);
    calls_free(&bridge->calls);
    relay_cancel(&bridge->relay);
    timer_cancel(bridge->loop, &bridge->usage_wait);
    output_set_heartbeat(&bridge->output, 0);
    release_request(bridge);
    if (bridge->outcome->sent_at)
        bridge->outcome->upstream_done_at = clock_now();
    if (bridge->reply)
        reply_summarise(bridge->reply, &bridge->outcome->reply);
}

static void fail(struct bridge *bridge, const struct api_error *error) {
    outcome_note_failure(bridge->outcome, error);
    finish(bridge);
    output_error(&bridge->output, error);
}

/* Claims what the bridge now holds from the memory budget. If that is too much, it fails. */
static bool claim_memory(struct bridge *bridge) {
    size_t held = bridge->reply ? reply_held(bridge->reply) : 0;
    if (bridge->outbound)
        held += outbound_size(bridge->outbound) + bridge->translation.body.own.size;
    if (claim_set(&bridge->memory, held))
        return true;
    struct api_error error = {0};
    overload_error(&error, "max-buffered");
    fail(bridge, &error);
    api_error_free(&error);
    return false;
}

/* RELAYING */

static void on_relayed_head(void *context, int status, const struct headers *headers,
                            int64_t length) {
    struct bridge *bridge = context;
    if (status / 100 == 2)
        learn(bridge, bridge->pending_quirks);
    if (relay_has_sent_body(&bridge->relay))
        release_request(bridge);
    output_relayed_head(&bridge->output, status, headers, length);
}

static void on_relayed_data(void *context, struct slice bytes) {
    struct sink sink = ((struct bridge *)context)->output.sink;
    sink.events->data(sink.context, bytes);
}

static void on_relayed_end(void *context, bool whole) {
    struct bridge *bridge = context;
    finish(bridge);
    bridge->output.sink.events->end(bridge->output.sink.context, whole);
}

static void relay_to_chat(struct bridge *bridge) {
    static const struct sink_events events = {on_relayed_head, on_relayed_data, on_relayed_end};
    struct outcome *outcome = bridge->outcome;
    set_state(bridge, BRIDGE_RELAYING);
    calls_free(&bridge->calls);
    output_set_heartbeat(&bridge->output, 0);
    reply_free(bridge->reply);
    bridge->reply = NULL;
    outcome->route = ROUTE_CHAT;
    outcome->changes.count = 0;
    changes_merge(&outcome->changes, &bridge->outbound->request.changes);
    changes_note(&outcome->changes, S("route"), FATE_CHAT);
    struct transfer_request request = outbound_to_chat(bridge->outbound);
    bridge->relay.sink = (struct sink){&events, bridge};
    if (claim_memory(bridge))
        relay_start(&bridge->relay, &request);
}

/* READING. With several choices, the accepted ones are read while others are still being sent. */

static void complete_reply(struct bridge *bridge) {
    struct buf object = buf_take(reply_output(bridge->reply));
    if (reply_lacked_reasoning(bridge->reply))
        learn(bridge, QUIRK_HIDES_REASONING);
    finish(bridge);
    reply_free(bridge->reply); /* before the sink makes a third copy of its text */
    bridge->reply = NULL;
    claim_set(&bridge->memory, 0);
    if (bridge->spec.stream)
        output_end_stream(&bridge->output);
    else
        output_object(&bridge->output, buf_slice(&object));
    buf_free(&object);
}

/* Sends on what has been translated since the last call, and ends the reply if it is over. */
static void flush_reply(struct bridge *bridge) {
    struct buf *translated = reply_output(bridge->reply);
    if (translated->size && !bridge->outcome->first_output_at)
        bridge->outcome->first_output_at = clock_now();
    if (translated->size && bridge->spec.stream) {
        output_events(&bridge->output, buf_slice(translated));
        buf_free(translated);
    }
    enum reply_state state = reply_state(bridge->reply);
    if (state == REPLY_FAILED) {
        struct api_error *error = reply_error(bridge->reply);
        translation_rename_param(&bridge->translation, &error->param);
        fail(bridge, error);
    } else if (state == REPLY_DONE) {
        complete_reply(bridge);
    } else if (claim_memory(bridge) && state == REPLY_AWAITS_USAGE && bridge->options.stop_wait &&
               !timer_is_set(&bridge->usage_wait)) {
        timer_set(bridge->loop, &bridge->usage_wait,
                  loop_now(bridge->loop) + bridge->options.stop_wait);
    }
}

static void on_usage_overdue(void *context) {
    struct bridge *bridge = context;
    reply_give_up_usage(bridge->reply);
    flush_reply(bridge);
}

static void start_reading(struct bridge *bridge) {
    set_state(bridge, BRIDGE_READING);
    learn(bridge, bridge->pending_quirks);
    /* An object follows its headers at once, and the request is hashed only if that has calls. */
    if (!bridge->translation.streams)
        return;
    if (bridge->shared.carry && bridge->spec.client_tools)
        carry_seal(&bridge->carry);
    release_request(bridge);
}

/* SENDING */

static void start_translating(struct bridge *bridge);

/* Reads a call's error. If the request cannot be cured of it, the bridge fails with that error. */
static enum rejection examine(struct bridge *bridge, const struct call *call) {
    struct api_error error = {0};
    upstream_error_from_http(call->status, buf_slice(&call->error_body), &error);
    enum rejection rejection = rejection_of(call->status, &error, &bridge->translation);
    bool may_relay = bridge->options.chat_fallback && !bridge->output.has_begun &&
                     !calls_find(&bridge->calls, CALL_ACCEPTED);
    if (rejection == REJECTS_NOTHING_KNOWN || (rejection == REJECTS_RESPONSES_API && !may_relay)) {
        translation_rename_param(&bridge->translation, &error.param);
        headers_copy(&bridge->output.headers, &call->error_headers);
        fail(bridge, &error);
    }
    api_error_free(&error);
    return rejection;
}

static void retry(struct bridge *bridge, enum rejection rejection) {
    struct request_options *options = &bridge->outbound->options;
    if (rejection == REJECTS_RESPONSES_API) {
        bridge->pending_quirks = QUIRK_CHAT_ONLY;
        relay_to_chat(bridge);
        return;
    }
    if (rejection == REJECTS_CARRIED_REASONING) {
        carry_forget_recalled(&bridge->carry);
        options->carry = NULL;
        bridge->outcome->carry_rejected = true;
    }
    bridge->pending_quirks |= quirk_of(rejection);
    quirks_apply(quirk_of(rejection), options);
    start_translating(bridge);
}

/* Nothing is sent again until every call has been answered, so that none borrows the old body. */
static void advance_if_all_answered(struct bridge *bridge) {
    if (bridge->state != BRIDGE_SENDING || calls_are_pending(&bridge->calls))
        return;
    const struct call *rejected = calls_find(&bridge->calls, CALL_REJECTED);
    if (!rejected) {
        start_reading(bridge);
        return;
    }
    enum rejection rejection = examine(bridge, rejected);
    if (bridge->state == BRIDGE_SENDING)
        retry(bridge, rejection);
}

static void on_call_accepted(void *context, const struct headers *headers) {
    struct bridge *bridge = context;
    if (!bridge->output.has_begun && bridge->output.headers.packed.size == 0)
        headers_forward(&bridge->output.headers, headers);
    advance_if_all_answered(bridge);
}

static void on_call_rejected(void *context, const struct call *call) {
    struct bridge *bridge = context;
    if (calls_are_pending(&bridge->calls)) /* an error that is final need not wait for them */
        examine(bridge, call);
    advance_if_all_answered(bridge);
}

static void on_call_data(void *context, size_t choice, struct slice bytes) {
    struct bridge *bridge = context;
    int64_t began = clock_now();
    reply_feed(bridge->reply, choice, bytes);
    bridge->outcome->translating += clock_now() - began;
    if (!reply_wants_more(bridge->reply, choice))
        calls_stop(&bridge->calls, choice, reply_has_all(bridge->reply, choice));
    flush_reply(bridge);
    advance_if_all_answered(bridge);
}

static void on_call_end(void *context, size_t choice, const struct api_error *failure) {
    struct bridge *bridge = context;
    int64_t began = clock_now();
    reply_end(bridge->reply, choice, failure);
    bridge->outcome->translating += clock_now() - began;
    flush_reply(bridge);
    advance_if_all_answered(bridge);
}

static void prepare_reply(struct bridge *bridge) {
    bridge->spec = bridge->translation.spec;
    bridge->translation.spec = (struct reply_spec){0};
    bridge->reply =
        reply_new(&bridge->spec,
                  &(struct reply_options){.now = time(NULL),
                                          .max_held = bridge->options.max_reply,
                                          .memory = bridge->shared.memory,
                                          .carry = bridge->shared.carry ? &bridge->carry : NULL});
    bridge->outcome->sent_at = clock_now();
    if (bridge->spec.stream)
        output_set_heartbeat(&bridge->output, bridge->options.heartbeat);
}

static void start_sending(struct bridge *bridge) {
    set_state(bridge, BRIDGE_SENDING);
    bool is_resend = bridge->reply != NULL;
    if (!is_resend)
        prepare_reply(bridge);
    size_t count = bridge->spec.extra_choices + 1;
    struct transfer_request request =
        outbound_to_responses(bridge->outbound, &bridge->translation, count == 1 && !is_resend);
    bridge->outcome->calls += calls_send(&bridge->calls, count, &request);
}

/* TRANSLATING */

static void translate(void *context) {
    struct bridge *bridge = context;
    struct outbound *outbound = bridge->outbound;
    int64_t began = clock_now();
    translation_free(&bridge->translation);
    translate_request(&outbound->request, &outbound->options, &bridge->translation,
                      &outbound->error);
    bridge->outcome->translating += clock_now() - began;
}

static void on_translated(void *context) {
    struct bridge *bridge = context;
    struct api_error error = bridge->outbound->error;
    bridge->outbound->error = (struct api_error){0};
    changes_merge(&bridge->outcome->changes, &bridge->translation.changes);
    bool may_relay = bridge->options.translation.loss == LOSS_CHAT && !bridge->output.has_begun &&
                     !calls_find(&bridge->calls, CALL_ACCEPTED);
    if (bridge->translation.untranslatable && may_relay)
        relay_to_chat(bridge);
    else if (error.status)
        fail(bridge, &error);
    else if (claim_memory(bridge))
        start_sending(bridge);
    api_error_free(&error);
}

/* Runs `work` and then `done`. The work goes to another thread if the request is large, unless
 * accepted calls are being read, since their events use the bridge meanwhile. */
static void work_on_request(struct bridge *bridge, loop_callback *work, loop_callback *done) {
    bool is_in_use = calls_find(&bridge->calls, CALL_ACCEPTED);
    bridge->offload = (struct offload){.work = work, .done = done, .context = bridge};
    offload_run(&bridge->offload, bridge->loop,
                is_in_use ? 0 : bridge->outbound->request.body.size);
}

static void start_translating(struct bridge *bridge) {
    set_state(bridge, BRIDGE_TRANSLATING);
    work_on_request(bridge, translate, on_translated);
}

/* LOOKING_UP */

static void write_scope(void *context, struct buf *out) {
    outbound_write_scope(((struct bridge *)context)->outbound, out);
}

static void look_up(void *context) {
    struct bridge *bridge = context;
    if (bridge->shared.carry)
        carry_look_up(&bridge->carry, chat_request_get(&bridge->outbound->request, "messages"));
}

static void on_looked_up(void *context) {
    struct bridge *bridge = context;
    bridge->outbound->options.carry = &bridge->carry;
    bridge->outcome->carry_hits = bridge->carry.has_turns && bridge->carry.newest_hit;
    bridge->outcome->carry_misses = bridge->carry.has_turns && !bridge->carry.newest_hit;
    start_translating(bridge);
}

/* NEW */

static void start(void *context) {
    struct bridge *bridge = context;
    struct outbound *outbound = bridge->outbound;
    snprintf(bridge->outcome->model, sizeof bridge->outcome->model, "%.*s",
             SLICE_ARGS(chat_request_model(&outbound->request)));
    bridge->quirks_key = quirks_key(&outbound->endpoint, chat_request_model(&outbound->request));
    unsigned quirks = quirks_recall(bridge->shared.quirks, bridge->quirks_key);
    if (bridge->outcome->route == ROUTE_CHAT ||
        (quirks & QUIRK_CHAT_ONLY && bridge->options.chat_fallback)) {
        relay_to_chat(bridge);
        return;
    }
    /* Asking a model without reasoning for its reasoning is an error, so it takes a sign. */
    const json *effort = chat_request_get(&outbound->request, "reasoning_effort");
    outbound->options.ask_for_reasoning =
        bridge->shared.carry &&
        (quirks & QUIRK_HIDES_REASONING || (json_is_set(effort) && !json_is(effort, "none")));
    quirks_apply(quirks, &outbound->options);
    set_state(bridge, BRIDGE_LOOKING_UP);
    work_on_request(bridge, look_up, on_looked_up);
}

struct bridge *bridge_start(const struct bridge_params *params, struct chat_request *request) {
    static const struct call_events events = {on_call_accepted, on_call_rejected, on_call_data,
                                              on_call_end};
    struct loop *loop = params->transport->loop;
    struct bridge *bridge = alloc_bytes(sizeof *bridge);
    *bridge = (struct bridge){
        .loop = loop,
        .options = params->policy.options,
        .shared = params->shared,
        .outcome = params->outcome,
        .memory = {.budget = params->shared.memory},
        .start = {.run = start, .context = bridge},
        .outbound = outbound_new(params, request),
        .carry = {params->shared.carry, loop_now(loop), write_scope, .context = bridge},
        .calls = {params->transport, &events, .context = bridge},
        .usage_wait = {.run = on_usage_overdue, .context = bridge},
        .relay = {.transport = params->transport, .outcome = params->outcome},
    };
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
    relay_pause(&bridge->relay, paused);
}

void bridge_free(struct bridge *bridge) {
    if (!bridge)
        return;
    if (bridge->state != BRIDGE_DONE)
        finish(bridge);
    claim_set(&bridge->memory, 0);
    reply_free(bridge->reply);
    reply_spec_free(&bridge->spec);
    translation_free(&bridge->translation);
    carry_free(&bridge->carry);
    output_free(&bridge->output);
    alloc_free(bridge);
}
