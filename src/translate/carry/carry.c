#include "translate/carry/carry.h"

#include "base/hash.h"
#include "translate/slice_map.h"

/* The store sees no use of an entry that memory has, so it gets the entry again this often within
 * the time after which it would expire. */
enum { REFRESHES_PER_AGE = 4 };

static struct turn_keys *keys_of(struct carry *carry) {
    if (!carry->keys && carry->request) {
        struct buf scope = {0};
        carry->scope(carry->context, &scope);
        carry->keys = turn_keys_new(buf_slice(&scope), carry->request);
        buf_free(&scope);
    }
    return carry->keys;
}

static unsigned traits_of(const struct carry *carry) {
    return carry_cache_traits(carry->cache, carry->model);
}

static void share(struct carry *carry, struct carry_entry *entry) {
    if (!carry->has_store)
        return;
    atomic_store(&entry->shared_at, carry->now);
    VEC_PUSH(&carry->unshared, carry_entry_retain(entry));
}

static void keep(struct carry *carry, const struct carry_key *key, struct slice record) {
    struct carry_entry *entry = carry_cache_put(carry->cache, key, carry->now, record);
    share(carry, entry);
    carry_entry_release(entry);
}

/* Replaces an entry by one that says only why it is gone. */
static void erase(struct carry *carry, const struct carry_key *key, enum record_kind why) {
    struct buf record = {0};
    record_write_header(&record, (struct record){.kind = why});
    keep(carry, key, buf_slice(&record));
    buf_free(&record);
}

/* Looking up */

static void attach(struct carry *carry, struct carry_turn *turn, struct carry_entry *entry) {
    static const enum recall_result results[RECORD_KIND_COUNT] = {
        [RECORD_WHOLE] = RECALL_RESTORED,
        [RECORD_UNUSABLE] = RECALL_UNUSABLE,
        [RECORD_REJECTED] = RECALL_REJECTED,
        [RECORD_IDS_REUSED] = RECALL_NOT_FOUND,
    };
    struct record record = record_read(entry->record);
    bool reasoned = record_has_reasoning(record);
    turn->entry = entry;
    turn->result = results[record.kind];
    turn->is_counted = reasoned || record.kind != RECORD_WHOLE;
    turn->is_sent = reasoned || record.phase != PHASE_NONE;
    carry->record_bytes += entry->record.size;
    if (record.model_hides_reasoning)
        carry_note_hidden_reasoning(carry);
}

static void recall(struct carry *carry, struct carry_turn *turn) {
    struct carry_entry *entry = carry_cache_get(carry->cache, &turn->key, carry->now);
    turn->result = turn->needs_digest ? RECALL_NOT_MATCHED : RECALL_NOT_FOUND;
    if (!entry)
        return;
    if (!turn->needs_digest && record_read(entry->record).kind == RECORD_IDS_REUSED) {
        turn->needs_digest = true;
        carry_entry_release(entry);
        return;
    }
    attach(carry, turn, entry);
    int64_t shared_at = atomic_load(&entry->shared_at);
    if (!shared_at ||
        carry->now - shared_at > carry_cache_max_age(carry->cache) / REFRESHES_PER_AGE)
        share(carry, entry);
}

static void list_turns(struct carry *carry) {
    unsigned traits = traits_of(carry);
    bool uses_all_turns = traits & TRAIT_USES_ALL_TURNS;
    /* Until a model has replied here, the store may hold any kind of turn from other replicas. */
    bool lists_all = uses_all_turns || (carry->has_store && !(traits & TRAIT_HAS_REPLIED));
    struct arena scratch = {0};
    struct turn_identity identity = {0};
    for (const json *message = json_first(chat_request_get(carry->request, "messages")); message;) {
        if (!message_is_assistants(message)) {
            message = json_next(message);
            continue;
        }
        struct carry_turn turn = {.first = message};
        message = turn_read(&identity, message, false, &scratch);
        turn.has_calls = identity.calls.count;
        turn.is_counted = turn.has_calls || uses_all_turns;
        turn.needs_digest = !turn_is_unguessable(&identity);
        if (!turn.needs_digest)
            turn.key = key_by_ids(keys_of(carry), &identity);
        if (turn.has_calls || lists_all)
            VEC_PUSH(&carry->turns, turn);
    }
    alloc_free(identity.calls.items);
    arena_free(&scratch);
}

/* Ids identify only the first turn of a conversation that has them. */
static void find_reused_ids(struct carry *carry) {
    struct arena arena = {0};
    struct slice_map *keys = NULL;
    VEC_EACH(turn, &carry->turns) {
        if (turn->needs_digest)
            continue;
        struct slice key = {(const char *)&turn->key, sizeof turn->key};
        bool *is_used = slice_map_insert(&keys, &arena, key, sizeof *is_used);
        turn->needs_digest = *is_used;
        *is_used = true;
    }
    arena_free(&arena);
}

void carry_look_up_turns(struct carry *carry, const struct chat_request *request) {
    carry->request = request;
    carry->model = hash_quick(0, json_raw(chat_request_get(request, "model")));
    list_turns(carry);
    find_reused_ids(carry);
    VEC_EACH(turn, &carry->turns) {
        if (!turn->needs_digest)
            recall(carry, turn); /* which may find that it does */
        if (turn->needs_digest) {
            turn->key = key_by_digest(keys_of(carry), turn->first);
            recall(carry, turn);
        }
    }
}

void carry_take_fetched(struct carry *carry, struct carry_turn *turn, struct slice record) {
    if (!record_is_valid(record))
        return;
    attach(carry, turn, carry_cache_put(carry->cache, &turn->key, carry->now, record));
    atomic_store(&turn->entry->shared_at, carry->now);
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

void carry_withhold(struct carry *carry, size_t kept) {
    size_t left = carry_count_sent(carry);
    VEC_EACH(turn, &carry->turns)
        if (turn->is_sent && left-- > kept)
            leave_out(turn, RECALL_WITHHELD);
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

void carry_reject(struct carry *carry) {
    VEC_EACH(turn, &carry->turns) {
        if (turn->is_sent) {
            erase(carry, &turn->key, RECORD_REJECTED);
            leave_out(turn, RECALL_REJECTED);
        }
    }
}

/* Storing */

/* Whether the history shows that each turn gets new, unguessable ids. It takes two to show it. */
static bool has_fresh_ids(const struct carry *carry) {
    size_t in_a_row = 0;
    VEC_EACH(turn, &carry->turns)
        if (turn->has_calls)
            in_a_row = turn->needs_digest ? 0 : in_a_row + 1;
    return in_a_row >= 2;
}

void carry_prepare_to_keep(struct carry *carry, bool may_call) {
    unsigned traits = traits_of(carry);
    /* Fresh ids imply that the keys exist already, which is all that such a turn needs. */
    if (traits & TRAIT_USES_ALL_TURNS ||
        (may_call && (traits & TRAIT_GUESSABLE_IDS || !has_fresh_ids(carry))))
        turn_keys_digest_all(keys_of(carry));
}

void carry_release_request(struct carry *carry) {
    VEC_EACH(turn, &carry->turns) {
        carry_entry_release(turn->entry);
        turn->entry = NULL;
    }
    if (carry->turns.count < carry->turns.capacity) { /* a stream keeps them to its end */
        carry->turns.capacity = carry->turns.count;
        carry->turns.items =
            alloc_resize(carry->turns.items, carry->turns.count * sizeof *carry->turns.items);
    }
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

bool carry_note_response(struct carry *carry, const json *response) {
    bool uses_all_turns =
        json_is(json_get(json_get(response, "reasoning"), "context"), "all_turns");
    carry->has_seen_response = true;
    carry_cache_add_traits(carry->cache, carry->model,
                           TRAIT_HAS_REPLIED | (uses_all_turns ? TRAIT_USES_ALL_TURNS : 0));
    const json *transformations = json_get(response, "input_transformations");
    if (json_first(transformations)) /* each choice repeats the list, and each event */
        memset(carry->discarded, 0, sizeof carry->discarded);
    JSON_EACH(each, transformations)
        if (json_is(json_get(each, "type"), "reasoning") &&
            json_is(json_get(each, "action"), "removed"))
            carry->discarded[discard_reason_of(json_get(each, "reason"))]++;
    return uses_all_turns;
}

void carry_note_hidden_reasoning(struct carry *carry) {
    carry_cache_add_traits(carry->cache, carry->model, TRAIT_HIDES_REASONING);
}

bool carry_model_hides_reasoning(const struct carry *carry) {
    return traits_of(carry) & TRAIT_HIDES_REASONING;
}

bool carry_can_use_digest(const struct carry *carry) {
    return carry->request || (carry->keys && turn_keys_cover_request(carry->keys));
}

static bool is_in_history(const struct carry *carry, const struct carry_key *key) {
    VEC_EACH(turn, &carry->turns)
        if (memcmp(&turn->key, key, sizeof *key) == 0)
            return true;
    return false;
}

/* Returns false if the ids have been used before. If that was in another conversation, nobody can
 * tell whose turn they name, so from now on they find none. */
static bool store_by_ids(struct carry *carry, const struct turn_identity *turn,
                         struct slice record) {
    struct carry_key key = key_by_ids(carry->keys, turn);
    if (is_in_history(carry, &key))
        return false;
    struct carry_entry *earlier = carry_cache_get(carry->cache, &key, carry->now);
    bool is_reused = earlier && !slice_equal(earlier->record, record);
    carry_entry_release(earlier);
    if (is_reused)
        erase(carry, &key, RECORD_IDS_REUSED);
    else
        keep(carry, &key, record);
    return !is_reused;
}

void carry_keep_turn(struct carry *carry, const struct turn_identity *turn, struct slice record) {
    if (!keys_of(carry) || (turn_is_unguessable(turn) && store_by_ids(carry, turn, record)))
        return;
    if (turn->calls.count)
        carry_cache_add_traits(carry->cache, carry->model, TRAIT_GUESSABLE_IDS);
    struct carry_key key;
    if (key_of_reply(carry->keys, turn, &key))
        keep(carry, &key, record);
}

void carry_report(const struct carry *carry, struct carry_report *report) {
    *report = (struct carry_report){0};
    VEC_EACH(turn, &carry->turns)
        report->turns[turn->result] += turn->is_counted;
    memcpy(report->discarded, carry->discarded, sizeof report->discarded);
}

void carry_free(struct carry *carry) {
    carry_release_request(carry);
    turn_keys_free(carry->keys);
    VEC_EACH(entry, &carry->unshared)
        carry_entry_release(*entry);
    alloc_free(carry->unshared.items);
    alloc_free(carry->turns.items);
}
