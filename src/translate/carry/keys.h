/* The keys under which a conversation's turns are kept. A key is a SHA-256 digest that is the same
 * in every process, and that only someone who holds the conversation and its credential can make.
 */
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

/* The key that depends only on a turn's call ids, in any order. */
struct carry_key key_by_ids(struct turn_keys *keys, const struct turn_identity *turn);

/* The key that depends on what the conversation means, up to and including the turn that begins at
 * the message `first`. Turns must be asked for in order, so that each message is hashed once. */
struct carry_key key_by_digest(struct turn_keys *keys, const json *first);

/* Hashes the rest of the request's messages; and says whether that has been done. */
void turn_keys_digest_all(struct turn_keys *keys);
bool turn_keys_cover_request(const struct turn_keys *keys);

/* The key that key_by_digest() will give once the client has added `turn` to the conversation.
 * Returns false if the request was released before all of it had been hashed. */
bool key_of_reply(struct turn_keys *keys, const struct turn_identity *turn, struct carry_key *key);

void turn_keys_release_request(struct turn_keys *keys);
