/* Inside store/: the state that a store's clients share across threads. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/buf.h"
#include "bridge/store/store.h"

struct store {
    int64_t created_at;
    struct store_options options; /* without the password, which can change */
    struct buf max_age;           /* in milliseconds, as commands give it */
    atomic_size_t disconnected;   /* a count of clients */
    atomic_uint_fast64_t failures;

    pthread_mutex_t lock;
    struct buf password;
    size_t failing; /* a count of clients */
};

/* Appends the commands that begin a connection, and returns how many they are. */
size_t store_add_greeting(struct store *store, struct buf *out);

/* A client has started to fail, or with a NULL `problem` has recovered. Only the first to fail and
 * the last to recover are logged. */
void store_report(struct store *store, const char *problem);

bool store_is_failing(struct store *store);
