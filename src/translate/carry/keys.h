/* The keys under which a conversation's turns are stored. A key is the same in every process, and
 * only someone who holds the conversation and its credential can compute it.
 *
 * A turn's key is made from its first call alone, since a client may merge several turns into one
 * message, and then only the stored record can say where the turn ends. */
#pragma once

#include "translate/carry/identity.h"
#include "translate/chat_request.h"

enum { CARRY_KEY_SIZE = 32 };

struct carry_key {
    unsigned char bytes[CARRY_KEY_SIZE];
};

struct turn_keys;

/* `scope` names the upstream and the caller; the model and the end user come from `request`, which
 * is borrowed until turn_keys_release_request(). turn_keys_free() accepts NULL. */
struct turn_keys *turn_keys_new(struct slice scope, const struct chat_request *request);
void turn_keys_free(struct turn_keys *keys);

/* The key that depends only on a call's id. */
struct carry_key key_by_id(struct turn_keys *keys, struct slice id);

/* The key that depends on a call and on the whole conversation before it. `call` is the call's
 * index in the run of assistant messages that begins at `first`; a run without calls is keyed by
 * its text. Keys must be requested in the history's order, since each message is hashed only once.
 * Also sets `*call_hash` to the call's hash_of_call(). */
struct carry_key key_by_digest(struct turn_keys *keys, const json *first, size_t call,
                               uint64_t *call_hash);

/* Extends `hash`, the result for the earlier messages, with the text of `message`. */
uint64_t hash_of_text(struct turn_keys *keys, uint64_t hash, const json *message);

/* A hash of the call's id, name and arguments, however those are spelt. */
uint64_t hash_of_call(struct turn_keys *keys, const struct call_identity *call);

/* A hash of the raw JSON of the request's tool definitions; 0 if there are none. Call it after
 * key_by_digest() or key_of_reply(). */
uint64_t hash_of_tools(const struct turn_keys *keys);

/* turn_keys_digest_all() hashes the rest of the request's messages, and turn_keys_cover_request()
 * says whether it has been called. */
void turn_keys_digest_all(struct turn_keys *keys);
bool turn_keys_cover_request(const struct turn_keys *keys);

/* The key that key_by_digest() will give once the client has added `turn` to the conversation.
 * Returns false if the request was released before all of it had been hashed. */
bool key_of_reply(struct turn_keys *keys, const struct turn_identity *turn, struct carry_key *key);

void turn_keys_release_request(struct turn_keys *keys);
