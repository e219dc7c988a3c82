/* Reasoning carry-over for one request: finds the reasoning of the turns in the request's history
 * (recall.c), and keeps the reply's reasoning for later requests (carry.c). This code does no I/O.
 * With a shared store, the caller fetches the missing turns and uploads the `unshared` entries. */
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
    uint64_t call_hashes[KEY_KINDS]; /* this call's term in the sum `record.calls_hash` */
    bool has_calls;
    bool is_id_in_memory; /* the cache has the BY_ID key, so the store need not be asked for it */
    bool is_found;        /* part of a turn that was found, which may begin at an earlier call */
    bool is_counted;      /* counts in the report: a turn that may have had reasoning begins here */
    enum recall_result result;

    /* The members below are set only if a turn that was found begins here. */
    struct carry_entry *entry; /* NULL after carry_release_request() */
    struct record record;      /* its items point into `entry` */
    size_t keyed_call; /* the call whose key found the record; 0 unless calls were reordered */
    bool is_sent;      /* the record goes into the upstream request */
};

/* Set the first seven members and leave the rest zero. */
struct carry {
    struct carry_cache *cache;
    int64_t now; /* the caller keeps this current, since it dates new entries */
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
    uint64_t alike_ids; /* the id lengths that were distrusted at look-up, one bit each */
    bool has_preludes;
    struct prelude reply_prelude;
    bool needs_digest;     /* some turn was not found by a trusted id */
    enum turn_limit limit; /* set for this conversation by earlier rejections */
    size_t record_bytes;   /* the total size of the turns' entries */
    /* Entries for the caller to upload to the store and release. */
    VEC(struct carry_entry *) unshared;
    bool has_seen_response;
    struct carry_report report; /* counts only the turns already removed from `turns` */
};

/* Looks up the request's turns in the cache. Borrows the request, which need not have been
 * validated. */
void carry_look_up_turns(struct carry *carry, const struct chat_request *request);

/* Whether the store should be asked for one of a turn's keys. */
bool carry_turn_lacks(const struct carry_turn *turn, enum key_kind kind);

/* Accepts the untrusted bytes that the store returned for one of the turn's keys. */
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

/* Erases the reasoning of the turns that were sent, because the upstream has rejected it. Later
 * requests that contain those turns are held to `limit`. */
void carry_reject(struct carry *carry, enum turn_limit limit);

/* Hashes the conversation now if storing the reply is likely to need the digest, so that the
 * request can be released before the reply ends. `may_call` says that the request offers tools that
 * the client runs. */
void carry_prepare_to_keep(struct carry *carry, bool may_call);

/* Stops using the request, and releases the records that the translated request borrowed. */
void carry_release_request(struct carry *carry);

/* Notes a response's `reasoning.context` and `input_transformations`. Returns whether the model
 * also reads the reasoning of turns without tool calls. */
bool carry_note_response(struct carry *carry, const json *response);

/* Whether a turn can be stored by digest. If not, carry_keep_turn() ignores the calls' arguments.
 */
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
