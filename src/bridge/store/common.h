/* Private to store/: the state that a store's clients share across threads. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/buf.h"
#include "bridge/store/store.h"

struct store {
    int64_t created_at;
    struct store_options options; /* without the password, which can change */
    struct buf max_age;           /* in milliseconds, as text for PX and PEXPIRE */
    atomic_size_t disconnected;   /* how many clients are not connected */
    atomic_uint_fast64_t failures;

    pthread_mutex_t lock;
    struct buf password;
    size_t failing; /* how many clients are failing */
};

/* Appends the commands that start a connection (AUTH and SELECT, if needed), and returns their
 * number. */
size_t store_add_greeting(struct store *store, struct buf *out);

/* Reports that a client has started to fail or, if `problem` is NULL, has recovered. Only the first
 * client to fail and the last to recover are logged. */
void store_report(struct store *store, const char *problem);

bool store_is_failing(struct store *store);
