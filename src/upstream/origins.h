/* What the pools of all threads know of each upstream origin (scheme, host and port): how long it
 * keeps an idle connection open, and its TLS sessions. */
#pragma once

#include <stdatomic.h>

#include "base/slice.h"

struct origins;

struct origin {
    /* A connection that has been idle for longer is not given a request, since the server might be
     * closing it just then, and a request that may have arrived is never sent again. */
    _Atomic int64_t safe_idle_age;
    _Atomic int64_t lowered_at;
    _Atomic int64_t next_measurement; /* of that age, by whichever thread comes first */
    _Atomic int64_t no_pings_until;   /* set if the server closes the connection after a ping */
    /* As llama.cpp does, at once and unannounced. Cleared when one such connection stays open. */
    atomic_bool closes_after_streams;
    char name[];
};

struct origins *origins_new(void);
void origins_free(struct origins *origins);

/* Adds the origin if it is new. It lasts as long as the table. */
struct origin *origins_get(struct origins *origins, struct slice name, int64_t first_safe_age);

/* The server has closed a connection that had been idle this long. */
void origin_note_close(struct origin *origin, int64_t idle_age, int64_t now);

/* A libcurl share handle. */
void *origins_tls_sessions(struct origins *origins);
