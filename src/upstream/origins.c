#include "upstream/origins.h"

#include <curl/curl.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/vec.h"

/* The floor for the safe idle age, so that a busy proxy still reuses connections after one very
 * early close. */
static const int64_t MIN_SAFE_AGE = 20 * MILLISECOND;

/* Each time a server closes a connection after a stream, `streams_to_outlast` grows by
 * STREAMS_PER_CLOSE. Each connection that stays open takes off 1. So the effect of a stray close
 * soon wears off, but a gateway that closes after one stream in a few hundred keeps the count above
 * 0. */
enum { STREAMS_PER_CLOSE = 512, MAX_STREAMS_TO_OUTLAST = 8192 };

struct origins {
    pthread_mutex_t lock;
    VEC(struct origin *) all;
    CURLSH *tls_sessions;
    pthread_mutex_t share_locks[CURL_LOCK_DATA_LAST];
};

static void lock_share(CURL *handle, curl_lock_data data, curl_lock_access access, void *context) {
    (void)handle, (void)access;
    pthread_mutex_lock(&((struct origins *)context)->share_locks[data]);
}

static void unlock_share(CURL *handle, curl_lock_data data, void *context) {
    (void)handle;
    pthread_mutex_unlock(&((struct origins *)context)->share_locks[data]);
}

struct origins *origins_new(void) {
    struct origins *origins = NEW(struct origins);
    pthread_mutex_init(&origins->lock, NULL);
    for (size_t at = 0; at < CURL_LOCK_DATA_LAST; at++)
        pthread_mutex_init(&origins->share_locks[at], NULL);
    origins->tls_sessions = alloc_checked(curl_share_init());
    curl_share_setopt(origins->tls_sessions, CURLSHOPT_USERDATA, origins);
    curl_share_setopt(origins->tls_sessions, CURLSHOPT_LOCKFUNC, lock_share);
    curl_share_setopt(origins->tls_sessions, CURLSHOPT_UNLOCKFUNC, unlock_share);
    curl_share_setopt(origins->tls_sessions, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    return origins;
}

void origins_free(struct origins *origins) {
    if (!origins)
        return;
    curl_share_cleanup(origins->tls_sessions);
    VEC_EACH(origin, &origins->all)
        alloc_free(*origin);
    alloc_free(origins->all.items);
    alloc_free(origins);
}

struct origin *origins_get(struct origins *origins, struct slice name, int64_t first_safe_age) {
    struct origin *found = NULL;
    pthread_mutex_lock(&origins->lock);
    VEC_EACH(origin, &origins->all)
        if (slice_is(name, (*origin)->name))
            found = *origin;
    if (!found) {
        found = alloc_zeroed(sizeof *found + name.size + 1);
        found->safe_idle_age = first_safe_age;
        memcpy(found->name, name.data, name.size);
        VEC_PUSH(&origins->all, found);
    }
    pthread_mutex_unlock(&origins->lock);
    return found;
}

void origin_note_close(struct origin *origin, int64_t idle_age, int64_t now) {
    int64_t safe_age = origin->safe_idle_age;
    if (idle_age > safe_age + safe_age / 8 || safe_age == MIN_SAFE_AGE)
        return;
    /* Either the server's idle timeout is lower than we thought, or the server has restarted. A new
     * measurement will tell which. */
    origin->safe_idle_age = MAX(idle_age / 2, MIN_SAFE_AGE);
    origin->lowered_at = now;
    origin->next_measurement = MIN(origin->next_measurement, now + SECOND);
}

void origin_note_close_after_stream(struct origin *origin) {
    origin->streams_to_outlast =
        MIN(origin->streams_to_outlast + STREAMS_PER_CLOSE, MAX_STREAMS_TO_OUTLAST);
}

void origin_note_open_after_stream(struct origin *origin) {
    int count = origin->streams_to_outlast;
    if (count > 0) /* if another thread has just changed the count, its change stands */
        atomic_compare_exchange_strong(&origin->streams_to_outlast, &count, count - 1);
}

void *origins_tls_sessions(struct origins *origins) {
    return origins->tls_sessions;
}
