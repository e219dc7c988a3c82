/* The facts about each upstream origin (scheme, host and port) that all threads share: how long it
 * keeps an idle connection open, and its TLS sessions. */
#pragma once

#include <stdatomic.h>

#include "base/slice.h"

struct origins;

struct origin {
    /* A connection that has been idle for longer than this is not reused. The server might close it
     * just as a request is sent, and that request could not be retried, since it might have
     * arrived. */
    _Atomic int64_t safe_idle_age;
    _Atomic int64_t lowered_at;
    _Atomic int64_t next_measurement; /* when safe_idle_age is next measured, by any one thread */
    _Atomic int64_t no_pings_until;   /* set if the server closes the connection after a ping */
    /* Some servers, such as llama.cpp, close the connection after a stream without warning. Each
     * such close raises this count, and each connection that stays open after a stream lowers it.
     * While the count is above 0, no connection is reused straight after a stream. */
    _Atomic int streams_to_outlast;
    char name[];
};

struct origins *origins_new(void);
void origins_free(struct origins *origins);

/* Adds the origin if it is new. The result is valid until origins_free(). */
struct origin *origins_get(struct origins *origins, struct slice name, int64_t first_safe_age);

/* The server has closed a connection that had been idle this long. */
void origin_note_close(struct origin *origin, int64_t idle_age, int64_t now);

/* The server has closed a connection just after its stream ended. */
void origin_note_close_after_stream(struct origin *origin);

/* A connection has stayed open after its stream. */
void origin_note_open_after_stream(struct origin *origin);

/* A libcurl share handle. */
void *origins_tls_sessions(struct origins *origins);
