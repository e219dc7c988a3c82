/* Reasoning carry-over for one request: finds the reasoning of the turns in its history (recall.c),
 * and keeps the reasoning of its reply for later requests (carry.c). It does no I/O: with a shared
 * store, the caller fetches the turns that are missing and sends the entries that are `unshared`.
 */
#pragma once

#include "translate/carry/record.h"
#include "translate/carry/report.h"
#include "translate/carry/summary.h"

/* A turn is kept under its first call's id, under a digest of its conversation, or under both. */
enum key_kind { BY_ID, BY_DIGEST, KEY_KINDS };

/* A place in the history where a turn may begin: a call, or assistant messages without calls. */
struct carry_turn {
    const json *first; /* of the neighbouring assistant messages */
    size_t call;       /* its index among their calls */
    struct slice id;
    uint64_t id_length_bit;
    enum id_trust trust;
    struct prelude prelude; /* set by carry_find_preludes() */
    struct carry_key keys[KEY_KINDS];
    uint64_t call_hashes[KEY_KINDS]; /* its share of a record's `calls_hash` */
    bool has_calls;
    bool is_id_in_memory; /* so the store need not be asked for that key */
    bool is_found;        /* it is part of a turn that was found, which may begin earlier */
    bool is_counted;      /* a turn begins here that had reasoning, or may have had */
    enum recall_result result;

    /* If a turn that was found begins here. */
    struct carry_entry *entry; /* NULL after a release */
    struct record record;      /* its items are the entry's */
    size_t keyed_call;         /* which of its calls has the keys; 0 unless they were reordered */
    bool is_sent;              /* its record goes into the request */
};

/* Set the first seven members and leave the rest zero. */
struct carry {
    struct carry_cache *cache;
    int64_t now; /* keep it current, since an entry's age counts from when it is stored */
    /* Appends the identity of the upstream and the caller. Never called after a release. */
    void (*scope)(void *context, struct buf *out);
    void *context;
    bool has_store;
    uint64_t model;       /* a hash of the upstream and the model's name */
    bool hides_reasoning; /* the model gives it only when asked; a record or a reply may set this */

    const struct chat_request *request;
    struct turn_keys *keys;
    struct arena ids; /* holds the call ids that had to be decoded */
    VEC(struct carry_turn) turns;
    uint64_t alike_ids; /* the lengths of id that were distrusted at the look-up, as bits */
    bool has_preludes;
    struct prelude reply_prelude;
    bool needs_digest;                  /* some turn was not found by a trusted id */
    enum turn_limit limit;              /* set for this conversation by earlier rejections */
    size_t record_bytes;                /* of the turns' entries */
    VEC(struct carry_entry *) unshared; /* references that the caller takes for the store */
    bool has_seen_response;
    struct carry_report report; /* without the turns that are still listed */
};

/* Looks up the request's turns in memory. It borrows the request, which need not be valid. */
void carry_look_up_turns(struct carry *carry, const struct chat_request *request);

/* Whether the store should be asked for one of a turn's keys. */
bool carry_turn_lacks(const struct carry_turn *turn, enum key_kind kind);

/* Takes the untrusted bytes that the store holds under one of those keys. */
void carry_take_fetched(struct carry *carry, struct carry_turn *turn, struct slice record);

/* Leaves out the turns that `limit` or the conversation's own limit does not allow. */
void carry_withhold(struct carry *carry, enum turn_limit limit);

size_t carry_count_sent(const struct carry *carry);

/* Whether the upstream has rejected any turn of this conversation. */
bool carry_has_rejected_turn(const struct carry *carry);

/* Whether one turn is sent, and the upstream has already rejected the one before it. */
bool carry_follows_rejection(const struct carry *carry);

/* Erases the turns that were sent, because the upstream has rejected them. Later requests that hold
 * those turns keep to `limit`. */
void carry_reject(struct carry *carry, enum turn_limit limit);

/* Hashes the conversation now if storing the reply is likely to need its digest, so that the
 * request can be released before the reply ends. `may_call`: it offers tools that the client runs.
 */
void carry_prepare_to_keep(struct carry *carry, bool may_call);

/* Lets go of the request, and of the records that its translation has borrowed. */
void carry_release_request(struct carry *carry);

/* Notes a response's statements about reasoning. Returns whether its model reads the reasoning of
 * turns without calls. */
bool carry_note_response(struct carry *carry, const json *response);

/* Whether a turn can be stored by digest. If not, carry_keep_turn() ignores the calls' arguments.
 */
bool carry_can_use_digest(const struct carry *carry);

/* Keeps a reply's turn. It fills in the members of `record` that identify the turn. */
void carry_keep_turn(struct carry *carry, const struct turn_identity *turn, struct record record);

/* The memory that it holds until the request is released, in bytes. */
static inline size_t carry_held(const struct carry *carry) {
    return carry->record_bytes + carry->turns.capacity * sizeof *carry->turns.items;
}

void carry_report(const struct carry *carry, struct carry_report *report);

void carry_free(struct carry *carry);

/* Shared by carry.c and recall.c. The keys are NULL if the request was released before any was
 * needed. */
struct turn_keys *carry_keys(struct carry *carry);
void carry_find_preludes(struct carry *carry);
void carry_share(struct carry *carry, struct carry_entry *entry);
void carry_distrust_ids(struct carry *carry, uint64_t length_bit);
