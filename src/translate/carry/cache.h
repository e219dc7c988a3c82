/* The LRU cache behind reasoning carry-over. It is limited in size and age, and thread-safe. */
#pragma once

#include "base/buf.h"

struct carry_cache;

enum { CARRY_DIGEST_SIZE = 16, CARRY_SECRET_SIZE = 32 };

struct carry_key {
    unsigned char conversation[CARRY_DIGEST_SIZE]; /* a digest of caller, model and messages */
    uint64_t calls;                                /* the fingerprints of the turn's calls */
};

/* An entry is evicted when it has not been used for `max_age`, or to make room for a newer one. */
struct carry_cache *carry_cache_new(size_t max_bytes, int64_t max_age);
void carry_cache_free(struct carry_cache *cache);

/* The random key of this cache's conversation digests. */
const unsigned char *carry_cache_secret(const struct carry_cache *cache);

/* False if no entry has these calls. This lock-free check saves hashing the whole conversation. */
bool carry_cache_may_have(struct carry_cache *cache, uint64_t calls);

/* Appends the entry to `out`, if there is one. */
bool carry_cache_get(struct carry_cache *cache, const struct carry_key *key, int64_t now,
                     struct buf *out);
void carry_cache_put(struct carry_cache *cache, const struct carry_key *key, int64_t now,
                     struct slice value);
void carry_cache_remove(struct carry_cache *cache, const struct carry_key *key);

/* Drops what has expired, and returns the bytes still held. */
size_t carry_cache_sweep(struct carry_cache *cache, int64_t now);
