#include "base/clock.h"
#include "bridge/quirks.h"
#include "bridge/state.h"

static bool names_caller(struct slice header) {
    return may_name_credential(header) || slice_is_nocase(header, "openai-organization") ||
           slice_is_nocase(header, "openai-project") || slice_contains_nocase(header, "account");
}

/* Reasoning goes back only to the same model at the same upstream, for the same caller. */
static void write_scope(void *context, struct buf *out) {
    struct bridge *bridge = context;
    struct outbound *outbound = bridge->outbound;
    buf_printf(out, "%s%s\n%s\n", outbound->endpoint.origin, outbound->endpoint.path,
               buf_text(&outbound->caller));
    HEADERS_EACH(header, &outbound->headers)
        if (names_caller(header.name))
            buf_printf(out, "%s\n", header.value.data);
    buf_add(out, json_raw(chat_request_get(&outbound->request, "model")));
    buf_add(out, json_raw(chat_request_get(&outbound->request, "previous_response_id")));
}

bool bridge_account(struct bridge *bridge) {
    size_t held = bridge->reply ? reply_held(bridge->reply) : 0;
    if (bridge->outbound) {
        held += bridge->outbound->request.body.size + bridge->outbound->request.arena.held;
        for (struct attempt *attempt = bridge->attempt; attempt; attempt = attempt->older)
            held += attempt->translation.body.own.size;
    }
    if (claim_set(&bridge->claim, held))
        return true;
    struct api_error error = {0};
    overload_error(&error, "max-buffered");
    answer_fail(bridge, &error);
    api_error_free(&error);
    return false;
}

void bridge_let_go(struct bridge *bridge) {
    struct outbound *outbound = bridge->outbound;
    if (!outbound)
        return;
    if (!bridge->ended && bridge->reply && bridge->carry.cache && bridge->rules.client_tools)
        carry_seal(&bridge->carry);
    for (struct attempt *attempt = bridge->attempt; attempt; attempt = attempt->older)
        translation_drop_body(&attempt->translation);
    chat_request_free(&outbound->request);
    buf_free(&outbound->query);
    buf_free(&outbound->caller);
    headers_free(&outbound->headers);
    rope_free(&outbound->chat_body);
    api_error_free(&outbound->error);
    alloc_free(outbound);
    bridge->outbound = NULL;
    claim_set(&bridge->claim, 0);
}

static void take_old_endpoint(struct bridge *bridge) {
    struct outbound *outbound = bridge->outbound;
    struct outcome *outcome = bridge->outcome;
    legs_stop(bridge);
    timer_cancel(pool_loop(bridge->pool), &bridge->heartbeat);
    reply_free(bridge->reply);
    bridge->reply = NULL;
    outcome->route = ROUTE_CHAT;
    outcome->changes.count = 0;
    changes_merge(&outcome->changes, &outbound->request.changes);
    changes_note(&outcome->changes, S("route"), FATE_CHAT);
    chat_request_write(&outbound->request, &outbound->chat_body);
    if (!bridge_account(bridge))
        return;
    struct buf url = {0};
    endpoint_url(&outbound->endpoint, S("/chat/completions"), buf_slice(&outbound->query),
                 chat_request_model(&outbound->request), &url);
    bridge->relay = (struct relay){.sink = answer_relayed(bridge), .outcome = outcome};
    relay_start(&bridge->relay, bridge->pool,
                &(struct transfer_request){
                    .method = "POST",
                    .url = buf_text(&url),
                    .headers = &outbound->headers,
                    .body = &outbound->chat_body,
                    .long_lived = json_is_true(chat_request_get(&outbound->request, "stream"))});
    buf_free(&url);
}

/* Adds an attempt. It may run on another thread. */
static void translate(void *context) {
    struct bridge *bridge = context;
    struct outbound *outbound = bridge->outbound;
    int64_t began = clock_now();
    struct attempt *attempt = NEW(struct attempt);
    attempt->older = bridge->attempt;
    bridge->attempt = attempt;
    struct translation *translation = &attempt->translation;
    translate_request(&outbound->request, &outbound->options, translation, &outbound->error);
    attempt->traits = (struct request_traits){
        translation->has_penalties, translation->streams, translation->asks_for_reasoning,
        outbound->options.carry && bridge->carry.recalled.count};
    bridge->outcome->translating += clock_now() - began;
}

/* Whether the new attempt can be sent. If not, the request has failed or taken the old endpoint. */
static bool accept_attempt(struct bridge *bridge) {
    const struct translation *translation = &bridge->attempt->translation;
    changes_merge(&bridge->outcome->changes, &translation->changes);
    if (!bridge->outbound->error.status)
        return bridge_account(bridge);
    struct api_error error = bridge->outbound->error;
    bridge->outbound->error = (struct api_error){0};
    if (translation->untranslatable && bridge->options.loss == LOSS_CHAT && !bridge->head_sent)
        take_old_endpoint(bridge);
    else
        answer_fail(bridge, &error);
    api_error_free(&error);
    return false;
}

static void apply_quirks(struct bridge *bridge, unsigned quirks) {
    struct request_options *options = &bridge->outbound->options;
    const json *effort = chat_request_get(&bridge->outbound->request, "reasoning_effort");
    /* Asking fails on a model that has no reasoning, so it takes a sign that this one has. */
    bool reasons =
        quirks & QUIRK_WITHHOLDS_REASONING || (json_is_set(effort) && !json_is(effort, "none"));
    options->ask_for_reasoning = bridge->carry.cache && reasons && !(quirks & QUIRK_NO_REASONING);
    options->without_penalties = quirks & QUIRK_NO_PENALTIES;
    if (quirks & QUIRK_STREAMS_ONLY)
        options->form = FORM_STREAM;
}

void bridge_learn(struct bridge *bridge) {
    if (bridge->lessons)
        quirks_learn(bridge->options.quirks, bridge->quirks_key, bridge->lessons);
}

/* Changes the options so that the next attempt lacks what was refused. */
static void mend(struct bridge *bridge, enum rejection rejection) {
    struct request_options *options = &bridge->outbound->options;
    if (rejection == REJECTS_PENALTIES) {
        bridge->lessons |= QUIRK_NO_PENALTIES;
        options->without_penalties = true;
    } else if (rejection == REJECTS_OBJECT_FORM) {
        bridge->lessons |= QUIRK_STREAMS_ONLY;
        options->form = FORM_STREAM;
    } else if (rejection == REJECTS_ASKING_FOR_REASONING) {
        bridge->lessons |= QUIRK_NO_REASONING;
        options->ask_for_reasoning = false;
    } else {
        carry_disown(&bridge->carry);
        options->carry = NULL;
        bridge->outcome->carry_rejected = true;
    }
}

void bridge_take_refusal(struct bridge *bridge, struct leg *leg, struct api_error *error) {
    const struct attempt *attempt = leg->attempt;
    enum rejection rejection = rejection_of(leg->status, error, attempt->traits);
    bool is_stale = attempt != bridge->attempt; /* another leg has been refused first */
    if (rejection == REJECTS_RESPONSES_API && bridge->options.chat_fallback && !bridge->head_sent) {
        bridge->lessons = QUIRK_CHAT_ONLY;
        take_old_endpoint(bridge);
    } else if (rejection == REJECTS_RESPONSES_API || rejection == REJECTS_NOTHING_KNOWN) {
        translation_rename_param(&attempt->translation, &error->param);
        headers_copy(&bridge->reply_headers, &leg->failed_headers);
        answer_fail(bridge, error);
    } else {
        if (!is_stale) {
            mend(bridge, rejection);
            translate(bridge);
        }
        if (is_stale || accept_attempt(bridge))
            leg_send(leg);
    }
}

static void send_legs(void *context) {
    struct bridge *bridge = context;
    if (!accept_attempt(bridge))
        return;
    struct outcome *outcome = bridge->outcome;
    struct reply_rules *rules = &bridge->attempt->translation.rules;
    bridge->rules = *rules;
    *rules = (struct reply_rules){0};
    outcome->carry_hits = bridge->carry.has_turns && bridge->carry.newest_hit;
    outcome->carry_misses = bridge->carry.has_turns && !bridge->carry.newest_hit;
    outcome->sent_at = clock_now();
    bridge->reply = reply_new(&bridge->rules,
                              &(struct reply_options){.now = time(NULL),
                                                      .max_held = bridge->options.max_reply,
                                                      .memory = bridge->options.memory,
                                                      .carry = bridge->outbound->options.carry});
    bridge->leg_count = bridge->legs_unanswered = bridge->rules.extra_choices + 1;
    bridge->legs = alloc_bytes(bridge->leg_count * sizeof *bridge->legs);
    for (size_t at = 0; at < bridge->leg_count; at++) {
        bridge->legs[at] = (struct leg){.bridge = bridge, .index = at};
        leg_send(&bridge->legs[at]);
    }
    answer_start_heartbeat(bridge);
}

static void start(void *context) {
    struct bridge *bridge = context;
    struct outbound *outbound = bridge->outbound;
    if (*outbound->endpoint.deployment)
        chat_request_set_model(&outbound->request, slice_of(outbound->endpoint.deployment));
    bridge->quirks_key = quirks_key(&outbound->endpoint, chat_request_model(&outbound->request));
    unsigned quirks = quirks_recall(bridge->options.quirks, bridge->quirks_key);
    apply_quirks(bridge, quirks);
    if (bridge->outcome->route == ROUTE_CHAT ||
        (quirks & QUIRK_CHAT_ONLY && bridge->options.chat_fallback))
        take_old_endpoint(bridge);
    else
        offload_run(&bridge->first_translation, pool_loop(bridge->pool),
                    outbound->request.body.size);
}

struct bridge *bridge_start(const struct bridge_call *call, struct chat_request *request) {
    struct loop *loop = pool_loop(call->pool);
    struct bridge *bridge = alloc_bytes(sizeof *bridge);
    struct outbound *outbound = alloc_bytes(sizeof *outbound);
    *bridge = (struct bridge){
        .pool = call->pool,
        .options = *call->options,
        .sink = call->sink,
        .outcome = call->outcome,
        .start = {.run = start, .context = bridge},
        .first_translation = {.work = translate, .done = send_legs, .context = bridge},
        .claim = {.budget = call->options->memory},
        .outbound = outbound,
        .carry = {.cache = call->options->carry,
                  .now = loop_now(loop),
                  .scope = write_scope,
                  .context = bridge},
    };
    *outbound = (struct outbound){
        .request = *request,
        .endpoint = *call->endpoint,
        .options = {.loss = call->options->loss,
                    .form = call->options->form,
                    .carry = call->options->carry ? &bridge->carry : NULL},
    };
    *request = (struct chat_request){0};
    buf_add(&outbound->query, call->query);
    buf_add(&outbound->caller, call->caller);
    headers_copy(&outbound->headers, call->headers);
    headers_set(&outbound->headers, "Content-Type", S("application/json"));
    call->outcome->route = call->route;
    claim_set(&bridge->claim, outbound->request.body.size + outbound->request.arena.held);
    answer_init(bridge);
    loop_defer(loop, &bridge->start);
    return bridge;
}

void bridge_pause(struct bridge *bridge, bool paused) {
    if (paused == bridge->paused)
        return;
    bridge->paused = paused;
    legs_pause(bridge);
    if (bridge->relay.transfer)
        transfer_pause(bridge->relay.transfer, paused);
}

void bridge_free(struct bridge *bridge) {
    if (!bridge)
        return;
    task_cancel(&bridge->start);
    offload_cancel(&bridge->first_translation);
    answer_close(bridge);
    bridge_let_go(bridge);
    claim_set(&bridge->claim, 0);
    reply_free(bridge->reply);
    for (struct attempt *attempt; (attempt = bridge->attempt); alloc_free(attempt)) {
        bridge->attempt = attempt->older;
        translation_free(&attempt->translation);
    }
    alloc_free(bridge->legs);
    reply_rules_free(&bridge->rules);
    carry_free(&bridge->carry);
    headers_free(&bridge->reply_headers);
    alloc_free(bridge);
}
