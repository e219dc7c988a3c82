/* The state machine that state.h draws. It has a section for each state, the last state first, so
 * that a function is defined before those that lead to it. */
#include "bridge/bridge.h"

#include <assert.h>

#include "base/thread.h"
#include "bridge/calls.h"
#include "bridge/carry_over.h"
#include "bridge/chat_call.h"
#include "bridge/identify.h"
#include "bridge/observed.h"
#include "bridge/outbound.h"
#include "bridge/output.h"
#include "bridge/quirks.h"
#include "bridge/remedy.h"
#include "translate/reply/reply.h"

struct bridge {
    enum bridge_state state;
    struct loop *loop;
    struct bridge_options options;
    struct bridge_shared shared;
    struct outcome *outcome;
    struct buf *sent;
    struct claim memory;
    struct task start;
    struct offload offload; /* its work may outlive the outcome, and so must not touch it */
    int64_t translation_time;

    struct outbound *outbound; /* NULL once the request cannot be sent again */
    struct translation translation;
    struct carry_over carry_over;
    struct identification *identification;
    uint64_t model_key;            /* in the table of quirks */
    struct capabilities known;     /* of the model, when the request began */
    struct capabilities suspected; /* from rejections; learned if the resend is accepted */

    struct calls calls;
    struct reply_spec spec;
    struct reply *reply;
    struct timer usage_wait;
    struct chat_call *chat_call;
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
    carry_release_request(&bridge->carry_over.carry);
    outbound_free(bridge->outbound);
    bridge->outbound = NULL;
    claim_set(&bridge->memory, 0);
}

static void release_reply(struct bridge *bridge) {
    reply_free(bridge->reply);
    bridge->reply = NULL;
}

static void learn(struct bridge *bridge, struct capabilities learned) {
    struct quirks *quirks = bridge->shared.quirks;
    if (!capabilities_include(bridge->known, learned) &&
        quirks_learn(quirks, bridge->model_key, loop_now(bridge->loop), QUIRKS_LIFETIME, learned))
        quirks_log(quirks, bridge->outcome->model, learned);
}

/* Whether no call has been accepted and the client has been sent nothing. */
static bool can_start_over(const struct bridge *bridge) {
    return !bridge->output.has_begun && !calls_find(&bridge->calls, CALL_ACCEPTED);
}

/* DONE */

/* Stops all work and completes the outcome. Ending the client's reply is left to the caller. */
static void finish(struct bridge *bridge) {
    set_state(bridge, BRIDGE_DONE);
    task_cancel(&bridge->start);
    calls_free(&bridge->calls);
    identify_free(bridge->identification);
    if (bridge->chat_call)
        chat_call_stop(bridge->chat_call);
    timer_cancel(bridge->loop, &bridge->usage_wait);
    output_stop_heartbeat(&bridge->output);
    carry_over_finish(&bridge->carry_over, bridge->outcome);
    if (!offload_is_running(&bridge->offload))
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
    release_reply(bridge); /* its claim has ended, so others may take that memory at once */
}

/* Claims what the bridge holds from the memory budget. If that is too much, it fails the request
 * and returns false. */
static bool claim_memory(struct bridge *bridge) {
    size_t held = bridge->reply ? reply_held(bridge->reply) : 0;
    if (bridge->outbound)
        held += outbound_size(bridge->outbound) + bridge->translation.body.own.size +
                carry_held(&bridge->carry_over.carry);
    bridge->memory.is_newcomer = !bridge->outcome->calls;
    if (claim_try(&bridge->memory, held))
        return true;
    struct api_error error = {0};
    over_budget_error(&error, &bridge->memory, held);
    fail(bridge, &error);
    api_error_free(&error);
    return false;
}

/* Fails with the error of the latest translation or rejection. */
static void fail_as_rejected(struct bridge *bridge) {
    struct outbound *outbound = bridge->outbound;
    struct api_error error = outbound->error;
    outbound->error = (struct api_error){0};
    if ((rejection_is_by_endpoint(&error) || slice_is(buf_slice(&error.code), "model_not_found")) &&
        (bridge->outcome->calls || bridge->translation.untranslatable))
        outbound_explain_renaming(outbound, &error);
    headers_copy(&bridge->output.headers, &outbound->error_headers);
    fail(bridge, &error);
    api_error_free(&error);
}

/* RELAYING */

static void start_translating(struct bridge *bridge);

/* A request with a field that an earlier reply ignored would go to the Chat endpoint. This is for
 * when it cannot. The field is sent to Responses again, since the model may just have declined to
 * answer that time, but a reply that ignores it again is an error. */
static void retry_ignored_fields(struct bridge *bridge) {
    bridge->outbound->options.capabilities.chat_only &= ~bridge->known.chat_only;
    if (bridge->options.translation.loss != LOSS_DROP)
        bridge->options.translation.loss = LOSS_REFUSE;
}

static bool has_field_ignored_before(const struct bridge *bridge) {
    return bridge->known.chat_only &&
           request_depends_on(&bridge->outbound->request,
                              (struct capabilities){.chat_only = bridge->known.chat_only});
}

static void on_chat_begun(void *context, int status) {
    struct bridge *bridge = context;
    outbound_report_chat_route(bridge->outbound, bridge->outcome);
    if (status / 100 == 2 && bridge->outcome->chat_cause == CHAT_CAUSE_MODEL)
        learn(bridge, (struct capabilities){.quirks = QUIRK_CHAT_ONLY});
    if (relay_has_sent_body(chat_call_relay(bridge->chat_call)))
        release_request(bridge);
}

static void on_chat_ended(void *context, bool whole) {
    struct bridge *bridge = context;
    finish(bridge);
    bridge->output.sink.events->end(bridge->output.sink.context, whole);
}

static void on_last_resort_failed(void *context, struct api_error *error,
                                  const struct headers *headers) {
    struct bridge *bridge = context;
    bool was_first_call = bridge->outcome->chat_cause == CHAT_CAUSE_UNTRANSLATABLE;
    if (was_first_call && !rejection_is_by_endpoint(error)) { /* a 429, say, is the answer */
        outbound_report_chat_route(bridge->outbound, bridge->outcome);
        headers_copy(&bridge->output.headers, headers);
        fail(bridge, error);
        return;
    }
    outcome_note_chat(bridge->outcome, CHAT_CAUSE_NONE, NULL);
    if (was_first_call && has_field_ignored_before(bridge)) {
        bridge->outbound->options.may_use_chat = false;
        retry_ignored_fields(bridge);
        start_translating(bridge);
        return;
    }
    if (was_first_call)
        outbound_explain_chat_rejection(bridge->outbound, error);
    fail_as_rejected(bridge);
}

static void relay_to_chat(struct bridge *bridge, enum chat_cause cause) {
    static const struct chat_call_events events = {on_chat_begun, on_chat_ended,
                                                   on_last_resort_failed};
    set_state(bridge, BRIDGE_RELAYING);
    calls_free(&bridge->calls);
    output_stop_heartbeat(&bridge->output);
    release_reply(bridge);
    outcome_note_chat(bridge->outcome, cause, &bridge->outbound->error);
    bool is_last_resort =
        cause == CHAT_CAUSE_REJECTED ||
        (cause == CHAT_CAUSE_UNTRANSLATABLE && bridge->options.translation.loss != LOSS_CHAT);
    struct transfer_request request = outbound_to_chat(bridge->outbound, !bridge->outcome->calls);
    if (claim_memory(bridge))
        bridge->chat_call = chat_call_start(bridge->calls.transport, &request, &bridge->output,
                                            is_last_resort, &events, bridge);
}

/* READING. With several choices, the accepted ones are read while others are still being sent. */

/* Reports the fields that the upstream has ignored. If no loss is allowed, it fails the request and
 * returns false. */
static bool accept_ignored(struct bridge *bridge, unsigned ignored) {
    struct api_error error = {0};
    if (report_ignored(ignored, bridge->options.translation.loss, bridge->outcome, &error))
        return true;
    fail(bridge, &error);
    api_error_free(&error);
    return false;
}

static void start_heartbeat(struct bridge *bridge) {
    if (bridge->spec.stream && bridge->options.heartbeat)
        output_start_heartbeat(&bridge->output, bridge->reply, bridge->options.heartbeat);
}

static void complete_reply(struct bridge *bridge) {
    learn(bridge, observed_in_reply(bridge->reply, &bridge->options.translation));
    if (!accept_ignored(bridge, reply_ignored(bridge->reply)))
        return;
    struct buf object = buf_take(reply_output(bridge->reply));
    finish(bridge);
    release_reply(bridge); /* before the sink makes a third copy of its text */
    claim_set(&bridge->memory, 0);
    if (bridge->spec.stream)
        output_end_stream(&bridge->output);
    else
        output_object(&bridge->output, buf_slice(&object));
    buf_free(&object);
}

static void flush_reply(struct bridge *bridge);

static void on_turn_saved(void *context) {
    start_heartbeat(context);
    flush_reply(context);
}

/* Sends on what has been translated since the last call, and ends the reply if it is over. */
static void flush_reply(struct bridge *bridge) {
    if (carry_over_save(&bridge->carry_over, on_turn_saved, bridge)) {
        output_stop_heartbeat(&bridge->output); /* a heartbeat would flush the waiting output */
        return;
    }
    struct buf *translated = reply_output(bridge->reply);
    if (translated->size && !bridge->outcome->first_output_at) {
        bridge->outcome->first_output_at = clock_now();
        /* A stream's headers, which list the changes, are about to be sent. Only the format can
         * be judged this early, since logprobs may still come. */
        if (bridge->spec.stream &&
            !accept_ignored(bridge, reply_ignored(bridge->reply) & REPLY_IGNORED_FORMAT))
            return;
    }
    if (translated->size && bridge->spec.stream) {
        output_events(&bridge->output, buf_slice(translated));
        buf_free(translated);
    }
    enum reply_state state = reply_state(bridge->reply);
    if (state == REPLY_FAILED) {
        struct api_error *error = reply_error(bridge->reply);
        unsigned quirk = carry_over_note_failure(&bridge->carry_over, error);
        learn(bridge, (struct capabilities){.quirks = quirk});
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

/* A stream can last long, so its request is freed at the first event, which shows what carry-over
 * needs to keep of it. A reply that is not streamed ends soon after its headers anyway. */
static void release_request_of_stream(struct bridge *bridge) {
    struct carry *carry = &bridge->carry_over.carry;
    if (bridge->state != BRIDGE_READING || !bridge->outbound || !bridge->translation.streams)
        return;
    if (carry->cache && !carry->has_seen_response && !bridge->outcome->first_output_at)
        return;
    if (carry->cache)
        carry_prepare_to_keep(carry, bridge->spec.client_tools);
    release_request(bridge);
}

static void start_reading(struct bridge *bridge) {
    set_state(bridge, BRIDGE_READING);
    bridge->suspected.quirks |= carry_over_note_accepted(&bridge->carry_over);
    learn(bridge, bridge->suspected);
    release_request_of_stream(bridge);
}

/* SENDING */

static void apply_remedy(struct bridge *bridge, struct remedy remedy) {
    struct request_options *options = &bridge->outbound->options;
    switch (remedy.kind) {
    case REMEDY_ADJUST:
        if (remedy.adjustment.quirks & QUIRK_NO_TOKEN_LIMIT && !can_start_over(bridge))
            break; /* the reply that has begun would not enforce the limit */
        capabilities_add(&bridge->suspected, remedy.lesson);
        capabilities_add(&options->capabilities, remedy.adjustment);
        start_translating(bridge);
        return;
    case REMEDY_LESS_ALLOWANCE:
        options->reasoning_allowance = remedy.allowance;
        start_translating(bridge);
        return;
    case REMEDY_WITHOUT_REASONING:
        carry_over_leave_out(&bridge->carry_over, bridge->outbound);
        bridge->suspected.quirks &= ~(unsigned)(QUIRK_NEEDS_ITEM_IDS | QUIRK_NO_ITEM_IDS);
        start_translating(bridge);
        return;
    case REMEDY_CHAT_MODEL:
        if (!options->may_use_chat || !can_start_over(bridge))
            break;
        relay_to_chat(bridge, CHAT_CAUSE_MODEL);
        return;
    case REMEDY_LAST_RESORT:
        if (!has_last_resort(&bridge->outbound->request, options) || !can_start_over(bridge))
            break;
        relay_to_chat(bridge, CHAT_CAUSE_REJECTED);
        return;
    case REMEDY_NONE:
        break;
    }
    fail_as_rejected(bridge);
}

/* Nothing is sent again until every call has been answered, so that none borrows the old body. */
static void advance_if_all_answered(struct bridge *bridge) {
    if (bridge->state != BRIDGE_SENDING || calls_are_pending(&bridge->calls))
        return;
    const struct call *rejected = calls_find(&bridge->calls, CALL_REJECTED);
    if (rejected)
        apply_remedy(bridge,
                     outbound_take_rejection(bridge->outbound, &bridge->translation, rejected));
    else
        start_reading(bridge);
}

static void on_call_accepted(void *context, const struct headers *headers) {
    struct bridge *bridge = context;
    if (!bridge->output.has_begun && bridge->output.headers.packed.size == 0)
        headers_forward(&bridge->output.headers, headers);
    advance_if_all_answered(bridge);
}

static void on_call_rejected(void *context, const struct call *call) {
    struct bridge *bridge = context;
    /* An error that nothing can cure is the answer, whatever the other calls get. */
    if (outbound_take_rejection(bridge->outbound, &bridge->translation, call).kind == REMEDY_NONE)
        fail_as_rejected(bridge);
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
    flush_reply(bridge);
    advance_if_all_answered(bridge);
    release_request_of_stream(bridge);
}

static void on_call_end(void *context, size_t choice, const struct api_error *failure) {
    struct bridge *bridge = context;
    int64_t began = clock_now();
    bridge->carry_over.carry.now = began;
    reply_end(bridge->reply, choice, failure);
    bridge->outcome->translating += clock_now() - began;
    flush_reply(bridge);
    advance_if_all_answered(bridge);
}

static void prepare_reply(struct bridge *bridge) {
    reply_free(bridge->reply);
    reply_spec_free(&bridge->spec);
    bridge->spec = bridge->translation.spec;
    bridge->translation.spec = (struct reply_spec){0};
    bridge->reply = reply_new(
        &bridge->spec,
        &(struct reply_options){.now = time(NULL),
                                .max_held = bridge->options.max_reply,
                                .memory = bridge->shared.memory,
                                .carry = bridge->shared.carry ? &bridge->carry_over.carry : NULL});
    if (!bridge->outcome->sent_at)
        bridge->outcome->sent_at = clock_now();
    start_heartbeat(bridge);
}

static void start_sending(struct bridge *bridge) {
    set_state(bridge, BRIDGE_SENDING);
    bool is_resend = bridge->outcome->calls > 0;
    if (can_start_over(bridge))
        prepare_reply(bridge);
    size_t count = bridge->spec.extra_choices + 1;
    struct transfer_request request =
        outbound_to_responses(bridge->outbound, &bridge->translation, count == 1 && !is_resend);
    if (bridge->sent) {
        buf_clear(bridge->sent);
        rope_flatten(request.body, bridge->sent);
    }
    bridge->outcome->calls += calls_send(&bridge->calls, count, &request);
}

/* TRANSLATING */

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

static void on_translated(void *context) {
    struct bridge *bridge = context;
    bridge->outcome->translating += bridge->translation_time;
    if (can_start_over(bridge))
        bridge->outcome->changes.count = 0;
    changes_merge(&bridge->outcome->changes, &bridge->translation.changes);
    if (bridge->translation.takes_chat && can_start_over(bridge))
        relay_to_chat(bridge, CHAT_CAUSE_UNTRANSLATABLE);
    else if (bridge->outbound->error.status)
        fail_as_rejected(bridge);
    else if (claim_memory(bridge))
        start_sending(bridge);
}

/* Runs `work` and then `done`. The work goes to another thread if the request is large, unless
 * accepted calls are being read, since their events use the bridge meanwhile. */
static void work_on_request(struct bridge *bridge, loop_callback *work, loop_callback *done) {
    const struct chat_request *request = &bridge->outbound->request;
    bool is_in_use = calls_find(&bridge->calls, CALL_ACCEPTED);
    bridge->offload = (struct offload){.work = work, .done = done, .context = bridge};
    offload_run(&bridge->offload, bridge->loop,
                is_in_use ? 0 : json_work(buf_slice(&request->body), &request->arena));
}

static void start_translating(struct bridge *bridge) {
    set_state(bridge, BRIDGE_TRANSLATING);
    work_on_request(bridge, translate, on_translated);
}

/* LOOKING_UP */

static void look_up(void *context) {
    struct bridge *bridge = context;
    carry_over_look_up(&bridge->carry_over, bridge->outbound);
}

static void on_fetched(void *context) {
    struct bridge *bridge = context;
    carry_over_restore(&bridge->carry_over, bridge->outbound);
    start_translating(bridge);
}

static void on_looked_up(void *context) {
    struct bridge *bridge = context;
    if (!carry_over_fetch(&bridge->carry_over, on_fetched, bridge))
        on_fetched(bridge);
}

static void start_looking_up(void *context) {
    struct bridge *bridge = context;
    identify_free(bridge->identification);
    bridge->identification = NULL;
    set_state(bridge, BRIDGE_LOOKING_UP);
    work_on_request(bridge, look_up, on_looked_up);
}

/* NEW and IDENTIFYING */

static void start(void *context) {
    struct bridge *bridge = context;
    struct outbound *outbound = bridge->outbound;
    struct quirks *quirks = bridge->shared.quirks;
    int64_t now = loop_now(bridge->loop);
    outcome_note_model(bridge->outcome, chat_request_model(&outbound->request));
    bridge->model_key = outbound->model_key;
    quirks_recall(quirks, bridge->model_key, now, &bridge->known);
    capabilities_add(&outbound->options.capabilities, bridge->known);
    if (has_field_ignored_before(bridge) &&
        !has_last_resort(&outbound->request, &outbound->options))
        retry_ignored_fields(bridge);
    if (bridge->outcome->route == ROUTE_CHAT) {
        relay_to_chat(bridge, CHAT_CAUSE_RULE);
    } else if (bridge->known.quirks & QUIRK_CHAT_ONLY && outbound->options.may_use_chat) {
        relay_to_chat(bridge, CHAT_CAUSE_MODEL);
    } else if (identify_from_memory(outbound, quirks, now)) {
        start_looking_up(bridge);
    } else {
        set_state(bridge, BRIDGE_IDENTIFYING);
        bridge->identification =
            identify_start(outbound, quirks, bridge->calls.transport, start_looking_up, bridge);
    }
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
        .sent = params->sent,
        .memory = {.budget = params->shared.memory},
        .start = {.run = start, .context = bridge},
        .outbound = outbound_new(params, request),
        .calls = {params->transport, &events, .context = bridge},
        .usage_wait = {.run = on_usage_overdue, .context = bridge},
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
        relay_pause(chat_call_relay(bridge->chat_call), paused);
}

static void free_finished(void *context) {
    struct bridge *bridge = context;
    release_request(bridge);
    claim_set(&bridge->memory, 0);
    reply_free(bridge->reply);
    reply_spec_free(&bridge->spec);
    translation_free(&bridge->translation);
    chat_call_free(bridge->chat_call);
    carry_over_free(&bridge->carry_over);
    output_free(&bridge->output);
    alloc_free(bridge);
}

void bridge_free(struct bridge *bridge) {
    if (!bridge)
        return;
    if (bridge->state != BRIDGE_DONE)
        finish(bridge);
    offload_abandon(&bridge->offload, free_finished, bridge);
}
