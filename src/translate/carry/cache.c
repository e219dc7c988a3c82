#include "translate/carry/cache.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/list.h"

/* Real entries are larger than this, so the hash table has at least one slot for each. */
enum { BYTES_PER_SLOT = 1024, MIN_SLOTS = 64 };

struct entry {
    struct entry *next_in_slot;
    struct link by_age;
    struct carry_key key;
    int64_t used_at;
    size_t size;
    char value[];
};

struct carry_cache {
    pthread_mutex_t lock;
    size_t max_bytes;
    int64_t max_age;
    size_t bytes;
    size_t slot_count;
    struct entry **slots;
    atomic_uint *call_counts; /* the number of entries for each hash of `key.calls` */
    struct link by_age;       /* the least recently used comes first */
    unsigned char secret[CARRY_SECRET_SIZE];
};

struct carry_cache *carry_cache_new(size_t max_bytes, int64_t max_age) {
    struct carry_cache *cache = NEW(struct carry_cache);
    pthread_mutex_init(&cache->lock, NULL);
    cache->max_bytes = max_bytes;
    cache->max_age = max_age;
    cache->slot_count = MAX(max_bytes / BYTES_PER_SLOT, MIN_SLOTS);
    cache->slots = alloc_zeroed(cache->slot_count * sizeof(void *));
    cache->call_counts = alloc_zeroed(cache->slot_count * sizeof *cache->call_counts);
    list_init(&cache->by_age);
    random_fill(cache->secret, sizeof cache->secret);
    return cache;
}

const unsigned char *carry_cache_secret(const struct carry_cache *cache) {
    return cache->secret;
}

static atomic_uint *call_count(struct carry_cache *cache, uint64_t calls) {
    return &cache->call_counts[calls % cache->slot_count];
}

bool carry_cache_may_have(struct carry_cache *cache, uint64_t calls) {
    return atomic_load(call_count(cache, calls)) > 0;
}

/* The link in the slot's chain that points to the key's entry, or the NULL that ends the chain. */
static struct entry **find(struct carry_cache *cache, const struct carry_key *key) {
    uint64_t hash = hash_quick(0, (struct slice){(const char *)key, sizeof *key});
    struct entry **pointer = &cache->slots[hash % cache->slot_count];
    while (*pointer && memcmp(&(*pointer)->key, key, sizeof *key) != 0)
        pointer = &(*pointer)->next_in_slot;
    return pointer;
}

static void erase(struct carry_cache *cache, const struct carry_key *key) {
    struct entry **pointer = find(cache, key);
    struct entry *entry = *pointer;
    if (!entry)
        return;
    *pointer = entry->next_in_slot;
    list_remove(&entry->by_age);
    atomic_fetch_sub(call_count(cache, entry->key.calls), 1);
    cache->bytes -= sizeof *entry + entry->size;
    alloc_free(entry);
}

static void evict(struct carry_cache *cache, int64_t now, size_t keep_bytes) {
    LIST_EACH(link, &cache->by_age) {
        struct entry *oldest = OWNER_OF(link, struct entry, by_age);
        if (cache->bytes <= keep_bytes && now - oldest->used_at < cache->max_age)
            break;
        erase(cache, &oldest->key);
    }
}

bool carry_cache_get(struct carry_cache *cache, const struct carry_key *key, int64_t now,
                     struct buf *out) {
    pthread_mutex_lock(&cache->lock);
    evict(cache, now, cache->max_bytes);
    struct entry *entry = *find(cache, key);
    /* evict() can miss an expired entry: a slow request stores its entry after younger ones. */
    if (entry && now - entry->used_at >= cache->max_age)
        entry = NULL;
    if (entry) {
        entry->used_at = now;
        list_remove(&entry->by_age);
        list_append(&cache->by_age, &entry->by_age);
        buf_add(out, (struct slice){entry->value, entry->size});
    }
    pthread_mutex_unlock(&cache->lock);
    return entry != NULL;
}

void carry_cache_put(struct carry_cache *cache, const struct carry_key *key, int64_t now,
                     struct slice value) {
    size_t bytes = sizeof(struct entry) + value.size;
    if (bytes > cache->max_bytes)
        return;
    struct entry *entry = alloc_bytes(bytes);
    *entry = (struct entry){.key = *key, .used_at = now, .size = value.size};
    memcpy(entry->value, value.data, value.size);
    pthread_mutex_lock(&cache->lock);
    erase(cache, key);
    evict(cache, now, cache->max_bytes - bytes);
    *find(cache, key) = entry;
    list_append(&cache->by_age, &entry->by_age);
    atomic_fetch_add(call_count(cache, key->calls), 1);
    cache->bytes += bytes;
    pthread_mutex_unlock(&cache->lock);
}

void carry_cache_remove(struct carry_cache *cache, const struct carry_key *key) {
    pthread_mutex_lock(&cache->lock);
    erase(cache, key);
    pthread_mutex_unlock(&cache->lock);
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
    alloc_free(cache->call_counts);
    alloc_free(cache);
}
