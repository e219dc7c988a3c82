/* Reasoning carry-over for one request: finds the reasoning of the turns in the request's history
 * (recall.c), and stores the reply's reasoning for later requests (carry.c). This code does no I/O.
 * With a shared store, the caller fetches the missing turns and uploads `carry.unshared`. */
#pragma once

#include "translate/carry/record.h"
#include "translate/carry/report.h"
#include "translate/carry/summary.h"

/* A turn is stored under its first tool call's id, under a digest of the conversation so far, or
 * under both. */
enum key_kind { BY_ID, BY_DIGEST, KEY_KINDS };

/* A place in the history where a turn may begin: a tool call, or a run of assistant messages
 * without calls. */
struct carry_turn {
    const json *first; /* the first message in the run of adjacent assistant messages */
    size_t call;       /* the call's index among all the calls in that run */
    struct slice id;
    uint64_t id_length_bit;
    enum id_trust trust;
    struct prelude prelude; /* set by carry_find_preludes() */
    struct carry_key keys[KEY_KINDS];
    uint64_t call_hashes[KEY_KINDS]; /* this call's hash; `record.calls_hash` sums such hashes */
    bool has_calls;
    bool is_id_in_memory; /* the cache has the BY_ID key, so the store need not be asked for it */
    bool is_found;        /* the call or text belongs to a turn whose record was found */
    bool is_counted;      /* counted in the report: a turn that may have reasoned begins here */
    enum recall_result result;

    /* The members below are set only at the place where a turn with a record begins. */
    struct carry_entry *entry; /* NULL after carry_release_request() */
    struct record record;      /* its items point into `entry` */
    /* The index, within the turn, of the call whose key led to the record. It is 0 unless the
     * client has reordered the calls. */
    size_t keyed_call;
    bool is_sent; /* the record goes into the upstream request */
};

/* Set the first seven members and leave the rest zero. */
struct carry {
    struct carry_cache *cache;
    int64_t now; /* the time given to new entries; the caller must keep it up to date */
    /* Appends bytes that identify the upstream and the caller. Never called after
     * carry_release_request(). */
    void (*scope)(void *context, struct buf *out);
    void *context;
    bool has_store;
    uint64_t model; /* a hash of the upstream and the model's name */
    /* The model returns reasoning only when asked; learned from a record or reply. */
    bool hides_reasoning;

    const struct chat_request *request;
    struct turn_keys *keys;
    struct arena ids; /* holds the call ids that had to be decoded */
    VEC(struct carry_turn) turns;
    uint64_t alike_ids; /* a bit for each length of call id that was distrusted at look-up */
    bool has_preludes;
    struct prelude reply_prelude;
    bool needs_digest;     /* some turn was not found by a trusted id */
    enum turn_limit limit; /* how many turns' reasoning may be sent, after earlier rejections */
    size_t record_bytes;   /* the total size of the turns' entries */
    /* Entries that the caller must upload to the store, and then release. */
    VEC(struct carry_entry *) unshared;
    bool has_seen_response;
    struct carry_report report; /* counts only the turns already removed from `turns` */
};

/* Looks up the request's turns in the cache. Borrows the request, which need not have been
 * validated. */
void carry_look_up_turns(struct carry *carry, const struct chat_request *request);

/* Whether the store should be asked for one of a turn's keys. */
bool carry_turn_lacks(const struct carry_turn *turn, enum key_kind kind);

/* Takes the untrusted bytes that the store returned for one of the turn's keys. If they are a valid
 * record, caches the record and tries to match it to the turn. */
void carry_take_fetched(struct carry *carry, struct carry_turn *turn, struct slice record);

/* Stops sending the oldest turns' reasoning, until the request meets both `limit` and
 * `carry->limit`. */
void carry_withhold(struct carry *carry, enum turn_limit limit);

size_t carry_count_sent(const struct carry *carry);

/* Whether the upstream has rejected the reasoning of any turn of this conversation. */
bool carry_has_rejected_turn(const struct carry *carry);

/* Whether only one turn's reasoning is being sent, and the upstream has already rejected the
 * reasoning of the turn before that one. */
bool carry_follows_rejection(const struct carry *carry);

/* Erases the reasoning of the turns that were sent, because the upstream has rejected it. In later
 * requests that contain those turns, `limit` restricts how many turns' reasoning is sent. */
void carry_reject(struct carry *carry, enum turn_limit limit);

/* Computes the conversation's digest now, if it is likely to be needed for storing the reply. The
 * request can then be released before the reply ends. `may_call` says that the request offers tools
 * that the client runs. */
void carry_prepare_to_keep(struct carry *carry, bool may_call);

/* Stops using the request, and releases the records that the translated request borrowed. */
void carry_release_request(struct carry *carry);

/* Notes a response's `reasoning.context` and `input_transformations`. Returns whether the model
 * also reads the reasoning of turns without tool calls. */
bool carry_note_response(struct carry *carry, const json *response);

/* Whether the reply's turn can be stored under a digest. If not, carry_keep_turn() does not need
 * the calls' arguments. */
bool carry_can_use_digest(const struct carry *carry);

/* Stores a reply's turn. The members of `record` that identify the turn are filled in here. */
void carry_keep_turn(struct carry *carry, const struct turn_identity *turn, struct record record);

/* The bytes of memory that `carry` holds until the request is released. */
static inline size_t carry_held(const struct carry *carry) {
    return carry->record_bytes + carry->turns.capacity * sizeof *carry->turns.items;
}

void carry_report(const struct carry *carry, struct carry_report *report);

void carry_free(struct carry *carry);

/* Shared by carry.c and recall.c. carry_keys() returns NULL if the request was released before any
 * key was needed. */
struct turn_keys *carry_keys(struct carry *carry);
void carry_find_preludes(struct carry *carry);
void carry_share(struct carry *carry, struct carry_entry *entry);
void carry_distrust_ids(struct carry *carry, uint64_t length_bit);
