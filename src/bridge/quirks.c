#include "bridge/quirks.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/hash.h"

enum { SLOTS = 4096 };

struct slot {
    _Atomic uint64_t key; /* read without the lock, since most requests have no entry */
    int64_t expires_at;
    bool is_reserved; /* a request is investigating, and nothing is known yet */
    struct capabilities capabilities;
};

struct quirks {
    uint64_t secret[2];
    void (*log)(const char *sentence);
    pthread_mutex_t lock;
    struct slot slots[SLOTS];
};

struct quirks *quirks_new(void (*log)(const char *sentence)) {
    struct quirks *quirks = NEW(struct quirks);
    random_fill(quirks->secret, sizeof quirks->secret);
    quirks->log = log;
    pthread_mutex_init(&quirks->lock, NULL);
    return quirks;
}

void quirks_free(struct quirks *quirks) {
    if (quirks)
        pthread_mutex_destroy(&quirks->lock);
    alloc_free(quirks);
}

void quirks_forget(struct quirks *quirks) {
    pthread_mutex_lock(&quirks->lock);
    for (struct slot *slot = quirks->slots; slot < quirks->slots + SLOTS; slot++)
        if (slot->key) /* a write would make an unused page resident */
            slot->key = 0;
    pthread_mutex_unlock(&quirks->lock);
}

uint64_t quirks_key(const struct quirks *quirks, uint64_t key, struct slice part) {
    return quirks ? hash_keyed((uint64_t[]){quirks->secret[0], quirks->secret[1] ^ key}, part) : 0;
}

static bool holds(const struct slot *slot, uint64_t key, int64_t now) {
    return slot->key == key && now < slot->expires_at;
}

static void start_entry(struct slot *slot, uint64_t key, int64_t expires_at, bool is_reserved) {
    slot->key = key;
    slot->expires_at = expires_at;
    slot->is_reserved = is_reserved;
    slot->capabilities = (struct capabilities){0};
}

bool quirks_recall(struct quirks *quirks, uint64_t key, int64_t now,
                   struct capabilities *capabilities) {
    if (!quirks || quirks->slots[key % SLOTS].key != key)
        return false;
    const struct slot *slot = &quirks->slots[key % SLOTS];
    pthread_mutex_lock(&quirks->lock);
    bool is_known = holds(slot, key, now) && !slot->is_reserved;
    if (is_known)
        capabilities_add(capabilities, slot->capabilities);
    pthread_mutex_unlock(&quirks->lock);
    return is_known;
}

bool quirks_learn(struct quirks *quirks, uint64_t key, int64_t now, int64_t lifetime,
                  struct capabilities learned) {
    if (!quirks)
        return false;
    struct slot *slot = &quirks->slots[key % SLOTS];
    pthread_mutex_lock(&quirks->lock);
    if (!holds(slot, key, now) || slot->is_reserved)
        start_entry(slot, key, now + lifetime, false);
    bool is_new = !capabilities_include(slot->capabilities, learned);
    capabilities_add(&slot->capabilities, learned);
    pthread_mutex_unlock(&quirks->lock);
    return is_new;
}

bool quirks_reserve(struct quirks *quirks, uint64_t key, int64_t now, int64_t lifetime) {
    if (!quirks)
        return true;
    struct slot *slot = &quirks->slots[key % SLOTS];
    pthread_mutex_lock(&quirks->lock);
    bool is_free = !holds(slot, key, now);
    if (is_free)
        start_entry(slot, key, now + lifetime, true);
    pthread_mutex_unlock(&quirks->lock);
    return is_free;
}

void quirks_release(struct quirks *quirks, uint64_t key) {
    if (!quirks)
        return;
    struct slot *slot = &quirks->slots[key % SLOTS];
    pthread_mutex_lock(&quirks->lock);
    if (slot->key == key && slot->is_reserved)
        slot->key = 0;
    pthread_mutex_unlock(&quirks->lock);
}

void quirks_log(const struct quirks *quirks, const char *subject, struct capabilities learned) {
    if (!quirks || !quirks->log)
        return;
    struct buf sentence = {0};
    buf_printf(&sentence, "learned that %s ", subject);
    capabilities_describe(learned, &sentence);
    quirks->log(buf_text(&sentence));
    buf_free(&sentence);
}
