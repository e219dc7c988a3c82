#include "bridge/carry_over.h"

#include "base/thread.h"
#include "bridge/rejection.h"

static struct store_secret secret_of(const struct carry_key *key) {
    struct store_secret secret;
    _Static_assert(sizeof secret == sizeof *key, "a turn's key is its secret in the store");
    memcpy(&secret, key, sizeof secret);
    return secret;
}

/* Puts the unshared entries. Returns whether `call`, which may be NULL, waits for them. */
static bool share(struct carry_over *carry_over, struct store_call *call) {
    struct carry *carry = &carry_over->carry;
    bool waits = false;
    VEC_EACH(entry, &carry->unshared) {
        struct store_secret secret = secret_of(&(*entry)->key);
        /* The store works in order, so the last answer stands for all. */
        struct store_call *awaited = entry == VEC_LAST(&carry->unshared) ? call : NULL;
        bool is_sent = store_put(carry_over->store, awaited, &secret, (*entry)->record);
        if (!is_sent)
            atomic_store(&(*entry)->shared_at, 0); /* its next use tries again */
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
        if (!is_answered && !(*turn)->entry)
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
                  .has_store = params->store != NULL},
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
        carry_prepare_to_keep(carry, chat_request_get(request, "tools") != NULL); /* off the loop */
}

bool carry_over_fetch(struct carry_over *carry_over, loop_callback *resume, void *context) {
    if (!carry_over->store)
        return false;
    VEC(struct store_secret) secrets = {0};
    VEC_EACH(turn, &carry_over->carry.turns) {
        if (!turn->entry) {
            VEC_PUSH(&carry_over->fetching, turn);
            VEC_PUSH(&secrets, secret_of(&turn->key));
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

/* The released counters describe the newest turn with calls. */
static void count_newest_turn(const struct carry *carry, struct outcome *outcome) {
    const struct carry_turn *newest = NULL;
    VEC_EACH(turn, &carry->turns)
        newest = turn->has_calls ? turn : newest;
    if (newest && newest->is_counted) {
        outcome->carry_hits = newest->result == RECALL_RESTORED;
        outcome->carry_misses = !outcome->carry_hits;
    }
}

void carry_over_restore(struct carry_over *carry_over, struct outbound *outbound,
                        struct outcome *outcome) {
    struct carry *carry = &carry_over->carry;
    struct request_options *options = &outbound->options;
    if (!carry->cache)
        return;
    share(carry_over, NULL);
    if (options->capabilities.quirks & QUIRK_NO_CARRY_OVER)
        carry_withhold(carry, 0);
    else if (options->capabilities.quirks & QUIRK_ONE_TURN_OF_REASONING)
        carry_withhold(carry, 1);
    count_newest_turn(carry, outcome);
    options->carry = carry;
    /* Asking a model without reasoning for its reasoning is an error, so it takes a sign. */
    options->ask_for_reasoning =
        carry_model_hides_reasoning(carry) || outbound_asks_for_effort(outbound);
}

/* Reasoning goes stale when the upstream changes its keys, which says nothing of the next turn's.
 * Nor does a failure that no resend has explained. Those teach only if the next turn fails too. */
static unsigned lesson_of(const struct carry *carry, bool is_conclusive) {
    if (!is_conclusive && !carry_follows_rejection(carry))
        return 0;
    return carry_count_sent(carry) > 1 ? QUIRK_ONE_TURN_OF_REASONING : QUIRK_NO_CARRY_OVER;
}

void carry_over_leave_out(struct carry_over *carry_over, struct outbound *outbound) {
    carry_over->is_left_out = true;
    carry_over->lesson =
        lesson_of(&carry_over->carry, !rejection_is_of_stale_reasoning(&outbound->error));
    outbound->options.carry = NULL;
}

static unsigned reject(struct carry_over *carry_over, unsigned lesson, struct outcome *outcome) {
    carry_over->carry.now = clock_now();
    carry_reject(&carry_over->carry);
    share(carry_over, NULL);
    outcome->carry_rejected = true;
    return lesson;
}

unsigned carry_over_note_accepted(struct carry_over *carry_over, struct outcome *outcome) {
    carry_over->is_accepted = true;
    return carry_over->is_left_out ? reject(carry_over, carry_over->lesson, outcome) : 0;
}

unsigned carry_over_note_failure(struct carry_over *carry_over, const struct api_error *error,
                                 struct outcome *outcome) {
    if (!carry_count_sent(&carry_over->carry) || !rejection_may_be_of_reasoning(error))
        return 0;
    return reject(carry_over, lesson_of(&carry_over->carry, false), outcome);
}

bool carry_over_save(struct carry_over *carry_over, loop_callback *resume, void *context) {
    if (carry_over->carry.unshared.count == 0)
        return carry_over->call.batch != NULL;
    store_cancel(&carry_over->call);
    carry_over->resume = resume;
    carry_over->context = context;
    return share(carry_over, &carry_over->call);
}

void carry_over_finish(struct carry_over *carry_over, struct outcome *outcome) {
    store_cancel(&carry_over->call);
    if (carry_over->is_accepted)
        carry_report(&carry_over->carry, &outcome->carry);
}

void carry_over_free(struct carry_over *carry_over) {
    carry_free(&carry_over->carry);
    alloc_free(carry_over->fetching.items);
}
