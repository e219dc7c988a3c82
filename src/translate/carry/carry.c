#include "translate/carry/carry.h"

#include "base/hash.h"

/* Once this many turns in a row have had trusted call ids, the model's next id is expected to be
 * unique too. New records then omit `prelude`, the fingerprint of the earlier messages. */
enum { STEADY_TURNS = 64 };

struct turn_keys *carry_keys(struct carry *carry) {
    if (!carry->keys && carry->request) {
        struct buf scope = {0};
        carry->scope(carry->context, &scope);
        carry->keys = turn_keys_new(buf_slice(&scope), carry->request);
        buf_free(&scope);
    }
    return carry->keys;
}

void carry_share(struct carry *carry, struct carry_entry *entry) {
    if (!carry->has_store)
        return;
    atomic_store(&entry->shared_at, carry->now);
    VEC_PUSH(&carry->unshared, carry_entry_retain(entry));
}

static void keep(struct carry *carry, const struct carry_key *key, struct record record) {
    struct buf bytes = {0};
    record_write(&bytes, record);
    struct carry_entry *entry = carry_cache_put(carry->cache, key, carry->now, buf_slice(&bytes));
    carry_share(carry, entry);
    carry_entry_release(entry);
    buf_free(&bytes);
}

/* Rejections */

static void leave_out(struct carry_turn *turn, enum recall_result why) {
    turn->is_sent = false;
    turn->result = why;
}

size_t carry_count_sent(const struct carry *carry) {
    size_t count = 0;
    VEC_EACH(turn, &carry->turns)
        count += turn->is_sent;
    return count;
}

void carry_withhold(struct carry *carry, enum turn_limit limit) {
    static const size_t allowed[] = {
        [LIMIT_NONE] = SIZE_MAX, [LIMIT_NEWEST_TURN] = 1, [LIMIT_NO_TURNS] = 0};
    size_t kept = allowed[MAX(limit, carry->limit)];
    size_t left = carry_count_sent(carry);
    VEC_EACH(turn, &carry->turns)
        if (turn->is_sent && left-- > kept)
            leave_out(turn, RECALL_WITHHELD);
}

bool carry_has_rejected_turn(const struct carry *carry) {
    VEC_EACH(turn, &carry->turns)
        if (turn->result == RECALL_REJECTED)
            return true;
    return false;
}

bool carry_follows_rejection(const struct carry *carry) {
    bool is_after_rejection = false;
    VEC_EACH(turn, &carry->turns) {
        if (turn->is_sent)
            return is_after_rejection && carry_count_sent(carry) == 1;
        if (turn->is_counted)
            is_after_rejection = turn->result == RECALL_REJECTED;
    }
    return false;
}

/* Replaces the turn's record under one key with a tombstone that marks the turn as rejected. */
static void erase(struct carry *carry, const struct carry_turn *turn, enum key_kind kind,
                  enum turn_limit limit) {
    struct record record = {.kind = RECORD_REJECTED,
                            .limit = limit,
                            .is_by_id = kind == BY_ID,
                            .is_id_trusted = turn->record.is_id_trusted,
                            .call_count = turn->record.call_count,
                            .prelude = turn->record.prelude};
    for (size_t at = 0; at < record.call_count; at++)
        record.calls_hash += turn[at].call_hashes[kind];
    keep(carry, &turn[turn->keyed_call].keys[kind], record);
}

void carry_reject(struct carry *carry, enum turn_limit limit) {
    VEC_EACH(turn, &carry->turns) {
        if (!turn->is_sent)
            continue;
        if (turn[turn->keyed_call].trust != ID_DISTRUSTED)
            erase(carry, turn, BY_ID, limit);
        if (!turn->record.is_by_id)
            erase(carry, turn, BY_DIGEST, limit);
        leave_out(turn, RECALL_REJECTED);
    }
}

/* Storing the reply's turn */

void carry_prepare_to_keep(struct carry *carry, bool may_call) {
    struct model_summary model = summary_read(carry->cache, carry->model, carry->now);
    bool expects_trusted_id =
        model.trusted_in_a_row >= STEADY_TURNS && carry->turns.count && !carry->needs_digest;
    if (model.uses_all_turns || (may_call && !expects_trusted_id))
        turn_keys_digest_all(carry_keys(carry));
    else if (may_call)
        carry_keys(carry);
    if (may_call && !expects_trusted_id)
        carry_find_preludes(carry);
}

/* Frees memory, since a stream may last long. Only the turns needed to handle a rejection remain:
 * those being sent, and those already rejected. The others are first counted in the report. */
static void drop_settled_turns(struct carry *carry) {
    size_t kept = 0;
    size_t calls_to_keep = 0;
    VEC_EACH(turn, &carry->turns) {
        carry_entry_release(turn->entry);
        turn->entry = NULL;
        if (turn->is_sent || turn->result == RECALL_REJECTED)
            calls_to_keep = MAX(turn->record.call_count, 1);
        if (calls_to_keep) {
            calls_to_keep--;
            carry->turns.items[kept++] = *turn;
        } else {
            carry->report.turns[turn->result] += turn->is_counted;
        }
    }
    carry->turns.count = kept;
    if (carry->turns.capacity > MAX(kept, 1)) {
        carry->turns.capacity = MAX(kept, 1);
        carry->turns.items =
            alloc_resize(carry->turns.items, carry->turns.capacity * sizeof *carry->turns.items);
    }
}

void carry_release_request(struct carry *carry) {
    drop_settled_turns(carry);
    arena_free(&carry->ids);
    carry->record_bytes = 0;
    carry->request = NULL;
    if (carry->keys)
        turn_keys_release_request(carry->keys);
}

static enum discard_reason discard_reason_of(const json *reason) {
    static const char *const names[] = {DISCARD_REASON_NAMES};
    enum discard_reason at = 0;
    while (at < DISCARD_OTHER && !json_is(reason, names[at]))
        at++;
    return at;
}

static void note_context(struct carry *carry, bool uses_all_turns) {
    struct model_summary model = summary_read(carry->cache, carry->model, carry->now);
    if (model.has_replied && model.uses_all_turns >= uses_all_turns)
        return;
    model = summary_lock(carry->cache, carry->model, carry->now);
    model.has_replied = true;
    model.uses_all_turns |= uses_all_turns;
    summary_write(carry->cache, carry->model, carry->now, &model);
}

bool carry_note_response(struct carry *carry, const json *response) {
    bool uses_all_turns =
        json_is(json_get(json_get(response, "reasoning"), "context"), "all_turns");
    carry->has_seen_response = true;
    if (uses_all_turns || carry->has_store)
        note_context(carry, uses_all_turns);
    const json *transformations = json_get(response, "input_transformations");
    if (json_first(transformations)) /* every choice and event repeats the list, so count afresh */
        memset(carry->report.discarded, 0, sizeof carry->report.discarded);
    JSON_EACH(each, transformations)
        if (json_is(json_get(each, "type"), "reasoning") &&
            json_is(json_get(each, "action"), "removed"))
            carry->report.discarded[discard_reason_of(json_get(each, "reason"))]++;
    return uses_all_turns;
}

bool carry_can_use_digest(const struct carry *carry) {
    return carry->request || (carry->keys && turn_keys_cover_request(carry->keys));
}

void carry_distrust_ids(struct carry *carry, uint64_t length_bit) {
    struct model_summary model = summary_lock(carry->cache, carry->model, carry->now);
    model.ids.alike |= length_bit;
    model.ids_alike_at = carry->now;
    summary_write(carry->cache, carry->model, carry->now, &model);
}

/* Compares the id of a new turn with the model's earlier ids. */
static enum id_trust note_id(struct model_summary *model, const struct id_sample *id, int64_t now) {
    uint64_t was_alike = model->ids.alike;
    model->ids.alike = 0;
    id_evidence_add(&model->ids, id);
    if (model->ids.alike)
        model->ids_alike_at = now;
    model->ids.alike |= was_alike;
    enum id_trust trust = id_trust_of(&model->ids, id->length_bit);
    model->trusted_in_a_row = trust == ID_TRUSTED ? model->trusted_in_a_row + 1 : 0;
    return trust;
}

/* Whether a different turn is already stored under the key. Sets `*is_replay` if the stored turn is
 * this same one, as when a caching upstream repeats a reply. */
static bool is_taken(struct carry *carry, const struct carry_key *key, struct record record,
                     bool *is_replay) {
    struct carry_entry *entry = carry_cache_get(carry->cache, key, carry->now);
    if (!entry)
        return false;
    struct record earlier = record_read(entry->record);
    *is_replay = earlier.kind == record.kind && slice_equal(earlier.items, record.items);
    carry_entry_release(entry);
    return !*is_replay;
}

static void keep_by_id(struct carry *carry, const struct carry_key *key,
                       const struct turn_identity *turn, struct record record,
                       enum id_trust trust) {
    VEC_EACH(call, &turn->calls)
        record.calls_hash += hash_quick(0, call->id);
    if (trust == ID_DISTRUSTED) /* a marker tells other replicas not to trust this id */
        record = (struct record){.kind = RECORD_ID_DISTRUSTED};
    record.is_by_id = true;
    record.is_id_trusted = trust == ID_TRUSTED;
    keep(carry, key, record);
}

static void keep_by_digest(struct carry *carry, const struct turn_identity *turn,
                           struct record record, enum id_trust trust) {
    struct carry_key key;
    if (!key_of_reply(carry->keys, turn, &key))
        return;
    VEC_EACH(call, &turn->calls)
        record.calls_hash += hash_of_call(carry->keys, call);
    if (turn->calls.count && trust == ID_DISTRUSTED)
        record.tools_hash = hash_of_tools(carry->keys);
    keep(carry, &key, record);
}

void carry_keep_turn(struct carry *carry, const struct turn_identity *turn, struct record record) {
    if (!carry_keys(carry))
        return;
    record.call_count = turn->calls.count;
    struct id_sample id =
        turn->calls.count ? id_sample_of(turn->calls.items) : (struct id_sample){0};
    struct carry_key key = {0};
    bool is_replay = false;
    if (id.length_bit) {
        key = key_by_id(carry->keys, turn->calls.items[0].id);
        if (is_taken(carry, &key, record, &is_replay))
            carry_distrust_ids(carry, id.length_bit);
    }

    struct model_summary model = summary_lock(carry->cache, carry->model, carry->now);
    enum id_trust trust = turn->calls.count && !is_replay ? note_id(&model, &id, carry->now)
                                                          : id_trust_of(&model.ids, id.length_bit);
    model.has_replied = true;
    model.has_reasoned |=
        record.kind != RECORD_WHOLE || record.phase != PHASE_NONE || record_has_reasoning(record);
    summary_write(carry->cache, carry->model, carry->now, &model);

    /* Distrust the id if the look-up of the history saw nearly identical ids of the same length.
     * `model` may not know of those ids, since they may have come through another replica. */
    if (carry->alike_ids & id.length_bit)
        trust = ID_DISTRUSTED;
    if (id.length_bit && model.trusted_in_a_row < STEADY_TURNS) {
        carry_find_preludes(carry);
        record.prelude = carry->reply_prelude;
    }
    if (id.length_bit)
        keep_by_id(carry, &key, turn, record, trust);
    if (trust != ID_TRUSTED && (model.has_reasoned || carry->has_store))
        keep_by_digest(carry, turn, record, trust);
}

void carry_report(const struct carry *carry, struct carry_report *report) {
    *report = carry->report;
    VEC_EACH(turn, &carry->turns)
        report->turns[turn->result] += turn->is_counted;
}

void carry_free(struct carry *carry) {
    VEC_EACH(turn, &carry->turns)
        carry_entry_release(turn->entry);
    arena_free(&carry->ids);
    turn_keys_free(carry->keys);
    VEC_EACH(entry, &carry->unshared)
        carry_entry_release(*entry);
    alloc_free(carry->unshared.items);
    alloc_free(carry->turns.items);
}
