/* Reasoning carry-over for one request: finds the reasoning of the turns in its history, and keeps
 * that of its reply for later requests. It does no I/O: with a shared store, the caller fetches the
 * turns that are missing and sends the entries that are `unshared`. */
#pragma once

#include "translate/carry/cache.h"
#include "translate/carry/record.h"
#include "translate/carry/report.h"

/* A run of neighbouring assistant messages in the history. */
struct carry_turn {
    const json *first;
    struct carry_key key;
    struct carry_entry *entry; /* NULL if it was not found, or has been released */
    enum recall_result result;
    bool has_calls;
    bool needs_digest; /* call ids do not identify it */
    bool is_counted;   /* it had reasoning, or may have had */
    bool is_sent;      /* its record goes into the request */
};

/* Set the first five members and leave the rest zero. */
struct carry {
    struct carry_cache *cache;
    int64_t now; /* keep it current, since an entry's age counts from when it is stored */
    /* Appends what identifies the upstream and the caller. Never called after a release. */
    void (*scope)(void *context, struct buf *out);
    void *context;
    bool has_store;

    const struct chat_request *request;
    uint64_t model; /* a hash of its name */
    struct turn_keys *keys;
    VEC(struct carry_turn) turns;
    size_t record_bytes;                /* of their entries */
    VEC(struct carry_entry *) unshared; /* references that the caller takes for the store */
    bool has_seen_response;
    unsigned discarded[DISCARD_REASON_COUNT];
};

/* Looks up the request's turns in memory. It borrows the request, which need not be valid. */
void carry_look_up_turns(struct carry *carry, const struct chat_request *request);

/* Takes untrusted bytes that the store holds for a turn which memory lacks. */
void carry_take_fetched(struct carry *carry, struct carry_turn *turn, struct slice record);

/* Leaves out all turns but the newest `kept` of those that would be sent. */
void carry_withhold(struct carry *carry, size_t kept);

size_t carry_count_sent(const struct carry *carry);

/* Whether one turn is sent, and the upstream has already rejected the one before it. */
bool carry_follows_rejection(const struct carry *carry);

/* Erases the turns that were sent, because the upstream has rejected them. */
void carry_reject(struct carry *carry);

/* Hashes now what storing the reply is likely to need of the request, so that the request can be
 * released before the reply has ended. `may_call` says that it offers tools which the client runs.
 */
void carry_prepare_to_keep(struct carry *carry, bool may_call);

/* Lets go of the request, and of the records that its translation has borrowed. */
void carry_release_request(struct carry *carry);

/* Notes what a response says about reasoning. Returns whether its model reads the reasoning of
 * turns without calls. */
bool carry_note_response(struct carry *carry, const json *response);

/* Notes that the model has reasoned and not given its reasoning; and says whether it ever has. */
void carry_note_hidden_reasoning(struct carry *carry);
bool carry_model_hides_reasoning(const struct carry *carry);

/* Whether a turn can be stored by digest. If not, carry_keep_turn() has no use for its arguments.
 */
bool carry_can_use_digest(const struct carry *carry);

/* Keeps the record of a reply's turn. */
void carry_keep_turn(struct carry *carry, const struct turn_identity *turn, struct slice record);

/* The memory that it holds until the request is released, in bytes. */
static inline size_t carry_held(const struct carry *carry) {
    return carry->record_bytes + carry->turns.capacity * sizeof *carry->turns.items;
}

void carry_report(const struct carry *carry, struct carry_report *report);

void carry_free(struct carry *carry);
