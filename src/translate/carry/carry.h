/* Reasoning carry-over for one request: looks up the reasoning that preceded the tool calls in its
 * history, and stores the reasoning of its reply for the request that will answer the new calls. */
#pragma once

#include "base/vec.h"
#include "translate/carry/cache.h"
#include "json/json.h"

/* A hash of a tool call that is the same in the reply and in the history that is sent back. */
struct call_fingerprint {
    uint64_t hash;
    bool needs_arguments; /* the id may not be unique, so the arguments are hashed too */
};

struct call_fingerprint fingerprint_start(struct slice id, struct slice name);
void fingerprint_add_arguments(struct call_fingerprint *fingerprint, struct slice fragment);

/* Folds a turn's calls, in order, into one value. Start with 0. */
uint64_t fingerprint_fold(uint64_t earlier, struct call_fingerprint fingerprint);

/* A turn is stored as a sequence of items: its message's `phase`, and its reasoning items, each
 * with the position at which it goes back into the input. */
enum { POSITION_PHASE, POSITION_BEFORE_TEXT, POSITION_BEFORE_CALL /* plus the call's index */ };

struct stored_item {
    size_t position;
    struct slice json;
};

void stored_item_add(struct buf *items, struct stored_item item);

/* Takes the next item off the front, if it belongs at or before `position`. */
bool stored_item_take(struct slice *items, size_t position, struct stored_item *item);

/* What the cache held for one assistant message. */
struct recalled_turn {
    const json *message;
    struct carry_key key;
    struct buf items;
};

/* Set the first four members and leave the rest zero. */
struct carry {
    struct carry_cache *cache;
    int64_t now;
    /* Appends the upstream, caller and model. Called only if a digest is needed, and never after
     * carry_seal(). */
    void (*scope)(void *context, struct buf *out);
    void *context;

    bool newest_hit;                    /* the last assistant message with calls was found */
    bool has_turns;                     /* some assistant message has calls */
    VEC(struct recalled_turn) recalled; /* in the order of the messages */
    const json *unhashed;               /* the first message that the digest does not cover yet */
    void *mac;
    bool sealed;
    unsigned char conversation[CARRY_DIGEST_SIZE];
};

/* Looks up each assistant message that has calls. The messages need not be valid. */
void carry_look_up(struct carry *carry, const json *messages);

/* Removes what was recalled from the cache, because the upstream has rejected it. */
void carry_forget_recalled(struct carry *carry);

/* Frees this request's copy of what was recalled, once the request will not be sent again. */
void carry_release_recalled(struct carry *carry);

/* Takes the digest of the whole conversation; after that the messages may be freed. */
void carry_seal(struct carry *carry);

/* Stores the items of this request's reply, under the folded fingerprints of its calls. */
void carry_store(struct carry *carry, uint64_t calls, struct slice items);

void carry_free(struct carry *carry);
