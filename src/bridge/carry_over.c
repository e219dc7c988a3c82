#include "bridge/carry_over.h"

#include "base/thread.h"
#include "bridge/quirks.h"
#include "bridge/rejection.h"

static struct store_secret secret_of(const struct carry_key *key) {
    struct store_secret secret;
    _Static_assert(sizeof secret == sizeof *key, "a turn's key is its secret in the store");
    memcpy(&secret, key, sizeof secret);
    return secret;
}

/* Uploads the entries in `carry->unshared` to the store. Returns whether `call`, which may be NULL,
 * is now waiting for the upload to finish. */
static bool share(struct carry_over *carry_over, struct store_call *call) {
    struct carry *carry = &carry_over->carry;
    bool waits = false;
    VEC_EACH(entry, &carry->unshared) {
        struct store_secret secret = secret_of(&(*entry)->key);
        /* The store answers in order, so waiting for the last put covers them all. */
        struct store_call *awaited = entry == VEC_LAST(&carry->unshared) ? call : NULL;
        bool is_sent = store_put(carry_over->store, awaited, &secret, (*entry)->record);
        if (!is_sent)
            /* The upload is retried when the entry is next used. */
            atomic_store(&(*entry)->shared_at, 0);
        waits = is_sent && awaited;
        carry_entry_release(*entry);
    }
    carry->unshared.count = 0;
    return waits;
}

static void on_found(void *context, size_t index, struct slice value) {
    struct carry_over *carry_over = context;
    carry_take_fetched(&carry_over->carry, carry_over->fetching.items[index], value);
}

static void end_fetch(struct carry_over *carry_over, bool is_answered) {
    VEC_EACH(turn, &carry_over->fetching)
        if (!is_answered && !(*turn)->is_found)
            (*turn)->result = RECALL_STORE_FAILED;
    carry_over->fetching.count = 0;
}

static void on_store_done(void *context) {
    struct carry_over *carry_over = context;
    end_fetch(carry_over, carry_over->call.is_answered);
    carry_over->resume(carry_over->context);
}

static void write_scope(void *context, struct buf *out) {
    outbound_write_scope(context, out);
}

void carry_over_init(struct carry_over *carry_over, const struct bridge_params *params,
                     struct outbound *outbound) {
    *carry_over = (struct carry_over){
        .carry = {.cache = params->shared.carry,
                  .scope = write_scope,
                  .context = outbound,
                  .has_store = params->store != NULL,
                  .model = quirks_key(params->shared.quirks, outbound->upstream_key,
                                      chat_request_model(&outbound->request))},
        .quirks = params->shared.quirks,
        .model_key = outbound->model_key,
        .store = params->store,
        .call = {.found = on_found, .done = on_store_done, .context = carry_over},
    };
}

void carry_over_look_up(struct carry_over *carry_over, struct outbound *outbound) {
    const struct chat_request *request = &outbound->request;
    struct carry *carry = &carry_over->carry;
    if (!carry->cache)
        return;
    carry->now = clock_now();
    carry_look_up_turns(carry, request);
    if (json_work(buf_slice(&request->body), &request->arena) >= OFFLOAD_THRESHOLD)
        /* This request is large, so hash its conversation now, while we are off the event loop. */
        carry_prepare_to_keep(carry, chat_request_get(request, "tools") != NULL);
}

bool carry_over_fetch(struct carry_over *carry_over, loop_callback *resume, void *context) {
    if (!carry_over->store)
        return false;
    VEC(struct store_secret) secrets = {0};
    VEC_EACH(turn, &carry_over->carry.turns) {
        for (enum key_kind kind = 0; kind < KEY_KINDS; kind++) {
            if (carry_turn_lacks(turn, kind)) {
                VEC_PUSH(&carry_over->fetching, turn);
                VEC_PUSH(&secrets, secret_of(&turn->keys[kind]));
            }
        }
    }
    carry_over->resume = resume;
    carry_over->context = context;
    bool waits = secrets.count &&
                 store_get(carry_over->store, &carry_over->call, secrets.items, secrets.count);
    alloc_free(secrets.items);
    if (!waits)
        end_fetch(carry_over, false);
    return waits;
}

static const quirk_set QUIRK_OF_LIMIT[] = {
    [LIMIT_NEWEST_TURN] = QUIRK_ONE_TURN_OF_REASONING, [LIMIT_NO_TURNS] = QUIRK_NO_CARRY_OVER};

void carry_over_restore(struct carry_over *carry_over, struct outbound *outbound) {
    struct carry *carry = &carry_over->carry;
    struct request_options *options = &outbound->options;
    if (!carry->cache)
        return;
    share(carry_over, NULL);
    quirk_set quirks = options->capabilities.quirks;
    carry_withhold(carry, quirks & QUIRK_NO_CARRY_OVER           ? LIMIT_NO_TURNS
                          : quirks & QUIRK_ONE_TURN_OF_REASONING ? LIMIT_NEWEST_TURN
                                                                 : LIMIT_NONE);
    struct capabilities known = {0};
    quirks_recall(carry_over->quirks, carry->model, carry->now, &known);
    carry->hides_reasoning |= (known.quirks & QUIRK_HIDES_REASONING) != 0;
    options->carry = carry;
    /* Ask for encrypted reasoning only if the model is known to reason. Other models would reject
     * the request. */
    options->ask_for_reasoning = carry->hides_reasoning || outbound_asks_for_effort(outbound);
}

/* After a rejection, guesses how many turns of reasoning the upstream would accept. The rejection
 * is inconclusive if the upstream could not decrypt the reasoning, or if no resend has confirmed
 * the cause. In that case, a limit is suggested only if the previous turn's reasoning was rejected
 * too. */
static enum turn_limit limit_suggested(const struct carry *carry, bool is_conclusive) {
    if (!is_conclusive && !carry_follows_rejection(carry))
        return LIMIT_NONE;
    return carry_count_sent(carry) > 1 ? LIMIT_NEWEST_TURN : LIMIT_NO_TURNS;
}

void carry_over_leave_out(struct carry_over *carry_over, struct outbound *outbound) {
    carry_over->is_left_out = true;
    carry_over->is_conclusive = !rejection_is_of_stale_reasoning(&outbound->error);
    outbound->options.carry = NULL;
}

/* A key in the table of quirks that serves as a flag: it is reserved once any conversation has
 * suggested `limit`. */
static uint64_t suspicion_key(const struct carry_over *carry_over, enum turn_limit limit) {
    return quirks_key(carry_over->quirks, carry_over->model_key,
                      limit == LIMIT_NO_TURNS ? S("no turns") : S("newest turn"));
}

/* Records that this conversation suggests `limit`. Returns whether another conversation has already
 * suggested it. */
static bool is_second_witness(struct carry_over *carry_over, enum turn_limit limit) {
    const struct carry_turn *turn = carry_over->carry.turns.items;
    while (!turn->is_sent)
        turn++;
    turn += turn->keyed_call;
    struct quirks *quirks = carry_over->quirks;
    int64_t now = carry_over->carry.now;
    uint64_t suspicion = suspicion_key(carry_over, limit);
    /* A key for this conversation, so that duplicate requests count as one witness. */
    uint64_t witness =
        quirks_key(quirks, suspicion, (struct slice){(const char *)turn->keys, sizeof turn->keys});
    return quirks_reserve(quirks, witness, now, QUIRKS_LIFETIME) &&
           !quirks_reserve(quirks, suspicion, now, QUIRKS_LIFETIME);
}

/* Erases the rejected reasoning, and returns a quirk to learn, or 0. After two rejections, a
 * conversation gets a limit on how many of its turns carry reasoning. Once two conversations have
 * suggested the same limit, it becomes a quirk for all of the caller's conversations. */
static quirk_set reject(struct carry_over *carry_over, bool is_conclusive) {
    struct carry *carry = &carry_over->carry;
    if (carry_count_sent(carry) == 0)
        return 0;
    carry->now = clock_now();
    enum turn_limit limit = limit_suggested(carry, is_conclusive);
    bool is_repeated = carry_has_rejected_turn(carry);
    bool was_witness = is_conclusive && is_repeated;
    bool is_learned = limit && !was_witness && is_second_witness(carry_over, limit);
    carry_reject(carry, is_repeated ? limit : LIMIT_NONE);
    share(carry_over, NULL);
    return is_learned ? QUIRK_OF_LIMIT[limit] : 0;
}

quirk_set carry_over_note_accepted(struct carry_over *carry_over) {
    carry_over->is_accepted = true;
    return carry_over->is_left_out ? reject(carry_over, carry_over->is_conclusive) : 0;
}

quirk_set carry_over_note_failure(struct carry_over *carry_over, const struct api_error *error) {
    return rejection_may_be_of_reasoning(error) ? reject(carry_over, false) : 0;
}

bool carry_over_save(struct carry_over *carry_over, loop_callback *resume, void *context) {
    /* If an earlier upload is still awaited, new entries are uploaded after it has finished. */
    if (carry_over->call.batch || carry_over->carry.unshared.count == 0)
        return carry_over->call.batch != NULL;
    carry_over->resume = resume;
    carry_over->context = context;
    return share(carry_over, &carry_over->call);
}

void carry_over_finish(struct carry_over *carry_over, struct outcome *outcome) {
    if (!carry_over->is_accepted)
        return;
    struct carry *carry = &carry_over->carry;
    carry_report(carry, &outcome->carry);
    /* The upstream has accepted carried reasoning, so an earlier rejection was a one-off. */
    if (outcome->carry.turns[RECALL_RESTORED] > 0)
        quirks_release(carry_over->quirks, suspicion_key(carry_over, LIMIT_NO_TURNS));
    if (outcome->carry.turns[RECALL_RESTORED] > 1)
        quirks_release(carry_over->quirks, suspicion_key(carry_over, LIMIT_NEWEST_TURN));
    struct capabilities hides = {.quirks = QUIRK_HIDES_REASONING};
    if (carry->hides_reasoning &&
        quirks_learn(carry_over->quirks, carry->model, carry->now, QUIRKS_LIFETIME, hides))
        quirks_log(carry_over->quirks, outcome->model, hides);
}

void carry_over_free(struct carry_over *carry_over) {
    carry_free(&carry_over->carry);
    alloc_free(carry_over->fetching.items);
}
