/* The store, Valkey or Redis, through which replicas share carried reasoning. It sees only opaque
 * names and ciphertext. If the store fails, entries count as not found, and no request fails. */
#pragma once

#include "base/loop.h"
#include "base/slice.h"
#include "upstream/redis_url.h"

/* Shared by the whole process. */
struct store;

struct store_options {
    struct redis_url url;
    const char *password; /* NULL for none */
    const char *ca_file;  /* NULL: trust the system's certificates */
    int64_t max_age;      /* an entry expires this long after its last use */
    int64_t timeout;      /* the longest that a call waits */
    /* Called from any thread when the store starts to fail, and when it works again. */
    void (*log)(bool is_failing, const char *sentence);
};

/* store_new() copies the options. Free every client before store_free(), which accepts NULL. */
struct store *store_new(const struct store_options *options);
void store_free(struct store *store);

/* From any thread: sets the password for connections that are made from now on. */
void store_set_password(struct store *store, const char *password);

struct store_figures {
    bool is_up;        /* every client is connected */
    uint64_t failures; /* gets and puts that were skipped, refused, cut off or late */
};

/* From any thread. */
struct store_figures store_figures(struct store *store);

/* One loop's client. It connects again after any failure, and follows a cluster's redirects. */
struct store_client;

/* Starts to connect, and runs `loop` (which must not already be running) until the first attempt
 * ends, or until a second after store_new(). Does not wait if the store is already known to be
 * failing. Cancel every call before store_client_free(), which accepts NULL. */
struct store_client *store_client_new(struct store *store, struct loop *loop);
void store_client_free(struct store_client *client);

enum { STORE_SECRET_SIZE = 32, STORE_MAX_VALUE = 4 * 1024 * 1024, STORE_MAX_GET = 1000 };

/* An entry's name and encryption key are derived from this. */
struct store_secret {
    unsigned char bytes[STORE_SECRET_SIZE];
};

/* A pending get or put. Set the first three members and leave the rest zero. The struct may be
 * reused once the call is done or cancelled. */
struct store_call {
    /* Called for each entry that a get has found and authenticated. `index` is the position of the
     * entry's secret in `secrets`. `value` is valid only during the call. */
    void (*found)(void *context, size_t index, struct slice value);
    loop_callback *done;
    void *context;

    bool is_answered; /* set before `done`: every command was answered in time, without an error */
    struct store_batch *batch; /* NULL unless the call is waiting */
};

/* store_get() and store_put() copy their arguments and take one round trip. If they return true,
 * `done` runs once, later and within the timeout. If they return false, no callback follows, for
 * example because the store is down or is behind with its answers. */

/* Looks up the entries for `secrets` (only the last STORE_MAX_GET), and renews the expiry of each
 * entry found. */
bool store_get(struct store_client *client, struct store_call *call,
               const struct store_secret *secrets, size_t count);

/* With a NULL `call`, returns whether the value was sent. A value larger than STORE_MAX_VALUE is
 * not stored. */
bool store_put(struct store_client *client, struct store_call *call,
               const struct store_secret *secret, struct slice value);

/* No callback follows, though a put still takes effect. Harmless if the call is not waiting. */
void store_cancel(struct store_call *call);
