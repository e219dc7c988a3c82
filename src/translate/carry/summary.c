#include "translate/carry/summary.h"

#include <pthread.h>

static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

static struct carry_key key_of(uint64_t model) {
    struct carry_key key = {0};
    memcpy(key.bytes, &model, sizeof model);
    return key;
}

struct model_summary summary_read(struct carry_cache *cache, uint64_t model, int64_t now) {
    struct model_summary summary = {0};
    struct carry_key key = key_of(model);
    struct carry_entry *entry = carry_cache_get(cache, &key, now);
    if (entry)
        memcpy(&summary, entry->record.data, sizeof summary);
    carry_entry_release(entry);
    if (summary.ids.alike && now - summary.ids_alike_at >= carry_cache_max_age(cache))
        summary.ids = (struct id_evidence){0}; /* the server may have changed */
    return summary;
}

struct model_summary summary_lock(struct carry_cache *cache, uint64_t model, int64_t now) {
    pthread_mutex_lock(&changing);
    return summary_read(cache, model, now);
}

void summary_write(struct carry_cache *cache, uint64_t model, int64_t now,
                   const struct model_summary *summary) {
    struct carry_key key = key_of(model);
    struct slice bytes = {(const char *)summary, sizeof *summary};
    carry_entry_release(carry_cache_put(cache, &key, now, bytes));
    pthread_mutex_unlock(&changing);
}
