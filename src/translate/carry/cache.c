#include "translate/carry/cache.h"

#include <pthread.h>

#include "base/hash.h"

enum { BYTES_PER_SLOT = 512, MIN_SLOTS = 64 };

struct carry_cache {
    pthread_mutex_t lock;
    size_t max_bytes;
    int64_t max_age;
    size_t bytes;
    uint64_t seed; /* so that a client cannot choose keys that share a slot */
    size_t slot_count;
    struct carry_entry **slots;
    struct link by_age; /* the least recently used comes first */
};

struct carry_cache *carry_cache_new(size_t max_bytes, int64_t max_age) {
    struct carry_cache *cache = NEW(struct carry_cache);
    pthread_mutex_init(&cache->lock, NULL);
    cache->max_bytes = max_bytes;
    cache->max_age = max_age;
    random_fill(&cache->seed, sizeof cache->seed);
    cache->slot_count = MAX(max_bytes / BYTES_PER_SLOT, MIN_SLOTS);
    cache->slots = alloc_zeroed(cache->slot_count * sizeof(void *));
    list_init(&cache->by_age);
    return cache;
}

int64_t carry_cache_max_age(const struct carry_cache *cache) {
    return cache->max_age;
}

struct carry_entry *carry_entry_retain(struct carry_entry *entry) {
    atomic_fetch_add(&entry->references, 1);
    return entry;
}

void carry_entry_release(struct carry_entry *entry) {
    if (entry && atomic_fetch_sub(&entry->references, 1) == 1)
        alloc_free(entry);
}

/* The link in the slot's chain that points to the key's entry, or the NULL that ends the chain. */
static struct carry_entry **find(struct carry_cache *cache, const struct carry_key *key) {
    uint64_t hash = hash_quick(cache->seed, (struct slice){(const char *)key, sizeof(uint64_t)});
    struct carry_entry **pointer = &cache->slots[hash % cache->slot_count];
    while (*pointer && memcmp(&(*pointer)->key, key, sizeof *key) != 0)
        pointer = &(*pointer)->next_in_slot;
    return pointer;
}

static void erase(struct carry_cache *cache, const struct carry_key *key) {
    struct carry_entry **pointer = find(cache, key);
    struct carry_entry *entry = *pointer;
    if (!entry)
        return;
    *pointer = entry->next_in_slot;
    list_remove(&entry->by_age);
    cache->bytes -= sizeof *entry + entry->record.size;
    carry_entry_release(entry);
}

static void evict(struct carry_cache *cache, int64_t now, size_t keep_bytes) {
    LIST_EACH(link, &cache->by_age) {
        struct carry_entry *oldest = OWNER_OF(link, struct carry_entry, by_age);
        if (cache->bytes <= keep_bytes && now - oldest->used_at < cache->max_age)
            break;
        erase(cache, &oldest->key);
    }
}

struct carry_entry *carry_cache_get(struct carry_cache *cache, const struct carry_key *key,
                                    int64_t now) {
    pthread_mutex_lock(&cache->lock);
    struct carry_entry *entry = *find(cache, key);
    if (entry && now - entry->used_at >= cache->max_age)
        entry = NULL;
    if (entry) {
        entry->used_at = now;
        list_remove(&entry->by_age);
        list_append(&cache->by_age, &entry->by_age);
        carry_entry_retain(entry);
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

struct carry_entry *carry_cache_put(struct carry_cache *cache, const struct carry_key *key,
                                    int64_t now, struct slice record) {
    size_t bytes = sizeof(struct carry_entry) + record.size;
    struct carry_entry *entry = alloc_bytes(bytes);
    *entry =
        (struct carry_entry){.key = *key,
                             .record = {memcpy(entry + 1, record.data, record.size), record.size},
                             .references = 1,
                             .used_at = now};
    pthread_mutex_lock(&cache->lock);
    erase(cache, key);
    if (bytes <= cache->max_bytes) {
        evict(cache, now, cache->max_bytes - bytes);
        *find(cache, key) = carry_entry_retain(entry);
        list_append(&cache->by_age, &entry->by_age);
        cache->bytes += bytes;
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

size_t carry_cache_sweep(struct carry_cache *cache, int64_t now) {
    pthread_mutex_lock(&cache->lock);
    evict(cache, now, cache->max_bytes);
    size_t bytes = cache->bytes;
    pthread_mutex_unlock(&cache->lock);
    return bytes;
}

void carry_cache_free(struct carry_cache *cache) {
    if (!cache)
        return;
    evict(cache, 0, 0);
    pthread_mutex_destroy(&cache->lock);
    alloc_free(cache->slots);
    alloc_free(cache);
}
