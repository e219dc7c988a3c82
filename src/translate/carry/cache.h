/* An in-memory cache of turns' records, limited in size and age. Every function is thread-safe. */
#pragma once

#include <stdatomic.h>

#include "base/list.h"
#include "translate/carry/keys.h"

struct carry_cache;

/* An entry's key and record never change, so a request can send the record without copying it. */
struct carry_entry {
    struct carry_key key;
    struct slice record;
    _Atomic int64_t shared_at; /* when it was last sent to or fetched from the store; 0 for never */

    /* The remaining members are private to the cache. */
    atomic_uint references;
    struct carry_entry *next_in_slot;
    struct link by_age;
    int64_t used_at;
};

/* An entry is evicted when it has not been used for `max_age`, or to make room for a newer one. */
struct carry_cache *carry_cache_new(size_t max_bytes, int64_t max_age);
void carry_cache_free(struct carry_cache *cache);
int64_t carry_cache_max_age(const struct carry_cache *cache);

/* Both return a counted reference to the entry, which stays valid after eviction. The get returns
 * NULL if the key is absent. The put copies the record, and replaces any entry with that key. */
struct carry_entry *carry_cache_get(struct carry_cache *cache, const struct carry_key *key,
                                    int64_t now);
struct carry_entry *carry_cache_put(struct carry_cache *cache, const struct carry_key *key,
                                    int64_t now, struct slice record);

struct carry_entry *carry_entry_retain(struct carry_entry *entry);
void carry_entry_release(struct carry_entry *entry); /* accepts NULL */

/* Drops the expired entries, and returns the size in bytes of the remaining ones. */
size_t carry_cache_sweep(struct carry_cache *cache, int64_t now);
