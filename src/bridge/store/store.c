#include "bridge/store/store.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "bridge/store/common.h"
#include "bridge/store/resp.h"

struct store *store_new(const struct store_options *options) {
    struct store *store = NEW(struct store);
    store->options = *options;
    store->options.password = NULL;
    store->options.ca_file = options->ca_file ? slice_dup(slice_of(options->ca_file)) : NULL;
    buf_add_int(&store->max_age, MAX(options->max_age / MILLISECOND, 1));
    pthread_mutex_init(&store->lock, NULL);
    store_set_password(store, options->password);
    store->created_at = clock_now();
    return store;
}

void store_free(struct store *store) {
    if (!store)
        return;
    pthread_mutex_destroy(&store->lock);
    alloc_free((char *)store->options.ca_file);
    buf_free(&store->max_age);
    buf_free(&store->password);
    alloc_free(store);
}

void store_set_password(struct store *store, const char *password) {
    pthread_mutex_lock(&store->lock);
    buf_set(&store->password, slice_of(password));
    pthread_mutex_unlock(&store->lock);
}

struct store_figures store_figures(struct store *store) {
    return (struct store_figures){.is_up = atomic_load(&store->disconnected) == 0,
                                  .failures = atomic_load(&store->failures)};
}

size_t store_add_greeting(struct store *store, struct buf *out) {
    const struct redis_url *url = &store->options.url;
    pthread_mutex_lock(&store->lock);
    struct slice password = store->password.size ? buf_slice(&store->password) : S("");
    if (*url->user)
        resp_add(out, S("AUTH"), slice_of(url->user), password);
    else if (password.size)
        resp_add(out, S("AUTH"), password);
    pthread_mutex_unlock(&store->lock);
    size_t count = *url->user || password.size;
    if (url->database) {
        struct buf number = {0};
        buf_add_int(&number, url->database);
        resp_add(out, S("SELECT"), buf_slice(&number));
        buf_free(&number);
        count++;
    }
    return count;
}

void store_report(struct store *store, const char *problem) {
    const char *authority = store->options.url.authority;
    struct buf sentence = {0};
    pthread_mutex_lock(&store->lock);
    if (problem && store->failing++ == 0)
        buf_printf(&sentence, "the carry store at %s is failing, so reasoning may be missed: %s",
                   authority, problem);
    else if (!problem && --store->failing == 0)
        buf_printf(&sentence, "the carry store at %s works again", authority);
    if (sentence.size)
        store->options.log(problem != NULL, buf_text(&sentence));
    pthread_mutex_unlock(&store->lock);
    buf_free(&sentence);
}

bool store_is_failing(struct store *store) {
    pthread_mutex_lock(&store->lock);
    bool is_failing = store->failing > 0;
    pthread_mutex_unlock(&store->lock);
    return is_failing;
}
