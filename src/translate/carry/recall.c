/* Finds the stored records of the turns in a request's history. */
#include "base/hash.h"
#include "base/map.h"
#include "translate/carry/carry.h"

/* An entry that is in use is uploaded again this many times per --carry-age. Otherwise it would
 * expire in the shared store, which does not see hits in the local cache. */
enum { REFRESHES_PER_AGE = 4 };

static void add_calls(struct carry *carry, const json *first, const struct turn_identity *run,
                      struct id_evidence *evidence) {
    struct id_sample previous = {0};
    for (size_t at = 0; at < run->calls.count; at++) {
        struct id_sample sample = id_sample_of(&run->calls.items[at]);
        if (at == 0 || !ids_are_siblings(&sample, &previous))
            id_evidence_add(evidence, &sample);
        previous = sample;
        VEC_PUSH(&carry->turns, (struct carry_turn){.first = first,
                                                    .call = at,
                                                    .id = run->calls.items[at].id,
                                                    .id_length_bit = sample.length_bit,
                                                    .has_calls = true});
    }
}

/* Lists the places where a turn may begin, and decides how far to trust each call's id. */
static void list_turns(struct carry *carry, const json *message,
                       const struct model_summary *model) {
    /* Turns without tool calls are listed if the model reads their reasoning, which only a reply
     * can reveal. Until this replica has seen a reply, they are also listed if there is a shared
     * store, where other replicas may have put such turns. */
    bool lists_text = model->uses_all_turns || (carry->has_store && !model->has_replied);
    struct id_evidence evidence = {.differing = model->ids.differing, .alike = model->ids.alike};
    struct turn_identity run = {0};
    while (message) {
        if (!message_is_assistants(message)) {
            message = json_next(message);
            continue;
        }
        const json *first = message;
        message = turn_read(&run, first, false, &carry->ids);
        add_calls(carry, first, &run, &evidence);
        if (run.calls.count == 0 && lists_text)
            VEC_PUSH(&carry->turns, (struct carry_turn){.first = first});
    }
    alloc_free(run.calls.items);
    carry->alike_ids = evidence.alike;
    bool had_no_reasoning = model->has_replied && !model->has_reasoned && !carry->has_store;
    VEC_EACH(turn, &carry->turns) {
        turn->trust = id_trust_of(&evidence, turn->id_length_bit);
        turn->result = turn->trust == ID_TRUSTED ? RECALL_NOT_FOUND : RECALL_NOT_MATCHED;
        turn->is_counted =
            turn->call == 0 && (turn->has_calls || model->uses_all_turns) && !had_no_reasoning;
    }
}

void carry_find_preludes(struct carry *carry) {
    if (carry->has_preludes || !carry->request)
        return;
    carry->has_preludes = true;
    struct prelude *so_far = &carry->reply_prelude;
    size_t at = 0;
    JSON_EACH(message, chat_request_get(carry->request, "messages")) {
        if (json_is(json_get(message, "role"), "user")) {
            so_far->user_text_hash =
                hash_of_text(carry_keys(carry), so_far->user_text_hash, message);
            so_far->user_messages++;
        }
        for (; at < carry->turns.count && carry->turns.items[at].first == message; at++) {
            carry->turns.items[at].prelude = *so_far;
            so_far->calls += carry->turns.items[at].has_calls;
        }
    }
}

/* Whether the user's messages before `turn` match the stored fingerprint `kept`, or the client has
 * shortened the history. A matching call id is not enough: even random-looking ids repeat if a
 * server derives them from the call or from a seed. */
static bool fits_prelude(struct carry *carry, const struct carry_turn *turn, struct prelude kept) {
    if (!kept.user_text_hash)
        return true;
    carry_find_preludes(carry);
    return turn->prelude.user_text_hash == kept.user_text_hash ||
           turn->prelude.user_messages < kept.user_messages || turn->prelude.calls < kept.calls;
}

/* Finds the adjacent calls that include `keyed` and whose hashes sum to the record's `calls_hash`.
 * Returns the first of those calls, or NULL. */
static struct carry_turn *find_calls(struct carry *carry, struct carry_turn *keyed,
                                     struct record record) {
    enum key_kind kind = record.is_by_id ? BY_ID : BY_DIGEST;
    size_t count = MAX(record.call_count, 1);
    /* A record that was found by id may start before `keyed`, since the client may have reordered
     * the calls. */
    struct carry_turn *start = keyed - (record.is_by_id ? MIN(keyed->call, count - 1) : 0);
    uint64_t sum = 0;
    for (struct carry_turn *end = start;
         end <= VEC_LAST(&carry->turns) && end->first == keyed->first && start <= keyed; end++) {
        sum += end->call_hashes[kind];
        if (end->is_found) {
            start = end + 1;
            sum = 0;
        } else if ((size_t)(end - start) + 1 == count) {
            if (sum == record.calls_hash)
                return start;
            sum -= start++->call_hashes[kind];
        }
    }
    return NULL;
}

static void attach(struct carry *carry, struct carry_turn *turn, struct carry_entry *entry) {
    static const enum recall_result results[RECORD_KIND_COUNT] = {
        [RECORD_WHOLE] = RECALL_RESTORED,
        [RECORD_UNUSABLE] = RECALL_UNUSABLE,
        [RECORD_REJECTED] = RECALL_REJECTED,
    };
    struct record record = turn->record;
    bool reasoned = record_has_reasoning(record);
    struct carry_turn *end = turn + MAX(record.call_count, 1);
    for (struct carry_turn *each = turn; each < end; each++) {
        each->is_found = true;
        each->is_counted = false;
    }
    /* A call left over after the record's calls starts another turn, which the report counts. */
    if (end <= VEC_LAST(&carry->turns) && end->call && !end->is_found)
        end->is_counted = true;
    turn->entry = carry_entry_retain(entry);
    turn->result = results[record.kind];
    turn->is_counted = reasoned || record.kind != RECORD_WHOLE;
    turn->is_sent = reasoned || record.phase != PHASE_NONE;
    carry->record_bytes += entry->record.size;
    carry->hides_reasoning |= record.model_hides_reasoning;
    carry->limit = MAX(carry->limit, record.limit);
}

/* `entry` was found under a key of the call `keyed`. Attaches the entry to that call's turn if it
 * really is the turn's record, and returns whether it did. */
static bool use_entry(struct carry *carry, struct carry_turn *keyed, struct carry_entry *entry) {
    struct record record = record_read(entry->record);
    if (record.kind == RECORD_ID_DISTRUSTED) {
        keyed->trust = ID_DISTRUSTED;
        return false;
    }
    if (record.is_by_id && keyed->trust != ID_TRUSTED && !record.is_id_trusted)
        return false;
    uint64_t tools_hash = hash_of_tools(carry->keys);
    if (record.tools_hash && tools_hash && record.tools_hash != tools_hash)
        return false;
    struct carry_turn *turn = find_calls(carry, keyed, record);
    if (!turn)
        return false;
    if (record.is_by_id && !fits_prelude(carry, turn, record.prelude)) {
        /* The record under this id belongs to another conversation, so try the digest instead. */
        keyed->trust = ID_UNPROVEN;
        return false;
    }
    turn->record = record;
    turn->keyed_call = (size_t)(keyed - turn);
    attach(carry, turn, entry);
    return true;
}

/* Looks the turn up in the local cache, and returns whether any entry has this key. */
static bool recall(struct carry *carry, struct carry_turn *turn, enum key_kind kind) {
    struct carry_entry *entry = carry_cache_get(carry->cache, &turn->keys[kind], carry->now);
    if (!entry)
        return false;
    int64_t shared_at = atomic_load(&entry->shared_at);
    if (use_entry(carry, turn, entry) &&
        (!shared_at ||
         carry->now - shared_at > carry_cache_max_age(carry->cache) / REFRESHES_PER_AGE))
        carry_share(carry, entry);
    carry_entry_release(entry);
    return true;
}

static void recall_by_ids(struct carry *carry) {
    struct map *seen = NULL;
    VEC_EACH(turn, &carry->turns)
        turn->call_hashes[BY_ID] = hash_quick(0, turn->id);
    VEC_EACH(turn, &carry->turns) {
        if (turn->trust == ID_DISTRUSTED)
            continue;
        bool *is_seen = map_insert(&seen, &carry->ids, 0, turn->id, sizeof *is_seen);
        if (*is_seen) { /* a repeated id identifies only the first call that has it */
            turn->trust = ID_DISTRUSTED;
        } else if (!turn->is_found) {
            turn->keys[BY_ID] = key_by_id(carry_keys(carry), turn->id);
            turn->is_id_in_memory = recall(carry, turn, BY_ID);
        }
        *is_seen = true;
    }
}

bool carry_turn_lacks(const struct carry_turn *turn, enum key_kind kind) {
    return !turn->is_found &&
           (kind == BY_ID ? turn->trust != ID_DISTRUSTED && !turn->is_id_in_memory
                          : turn->trust != ID_TRUSTED);
}

/* Hashes the conversation only as far as the last message that needs its digest. */
static void recall_by_digest(struct carry *carry) {
    const struct carry_turn *last = NULL;
    VEC_EACH(turn, &carry->turns)
        if (carry_turn_lacks(turn, BY_DIGEST) || (last && turn->first == last->first))
            last = turn;
    carry->needs_digest = last != NULL;
    VEC_EACH(turn, &carry->turns)
        if (last && turn <= last)
            turn->keys[BY_DIGEST] = key_by_digest(carry_keys(carry), turn->first, turn->call,
                                                  &turn->call_hashes[BY_DIGEST]);
    VEC_EACH(turn, &carry->turns)
        if (carry_turn_lacks(turn, BY_DIGEST))
            recall(carry, turn, BY_DIGEST);
}

void carry_look_up_turns(struct carry *carry, const struct chat_request *request) {
    carry->request = request;
    const json *message = json_first(chat_request_get(request, "messages"));
    while (message && !message_is_assistants(message))
        message = json_next(message);
    if (!message)
        return;
    struct model_summary model = summary_read(carry->cache, carry->model, carry->now);
    list_turns(carry, message, &model);
    if (!model.has_reasoned && !carry->has_store)
        return; /* there is nothing to find */
    recall_by_ids(carry);
    recall_by_digest(carry);
}

void carry_take_fetched(struct carry *carry, struct carry_turn *turn, struct slice record) {
    if (!record_is_valid(record))
        return;
    enum key_kind kind = record_read(record).is_by_id ? BY_ID : BY_DIGEST;
    if (!carry_turn_lacks(turn, kind))
        return;
    struct carry_entry *entry =
        carry_cache_put(carry->cache, &turn->keys[kind], carry->now, record);
    atomic_store(&entry->shared_at, carry->now);
    use_entry(carry, turn, entry);
    carry_entry_release(entry);
    /* Another replica distrusts this id, so distrust all the model's ids of the same length. */
    if (record_read(record).kind == RECORD_ID_DISTRUSTED)
        carry_distrust_ids(carry, turn->id_length_bit);
}
