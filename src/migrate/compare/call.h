/* Gets one reply through the bridge, retrying after transient failures. */
#pragma once

#include "bridge/bridge.h"
#include "migrate/compare/sample.h"

/* Shared by all the calls of one command, so that a 429 slows them all. `{0}` is full speed. */
struct pace {
    int64_t paused_until; /* no attempt should start before this time */
    int64_t spacing;      /* the gap between attempts after a 429; each reply shortens the gap */
};

/* Set the first three members and leave the rest zero. */
struct call {
    struct pace *pace;
    loop_callback *ended; /* called when an attempt ends; must not call call_clear() itself */
    void *context;

    unsigned attempts;
    unsigned failures; /* the failed attempts that count towards giving up */
    unsigned limited;  /* the attempts that met a 429 */
    uint64_t answered; /* the `answered` passed to call_retry_at() after the previous attempt */

    struct bridge *bridge; /* this member and those below belong to the current attempt */
    struct outcome outcome;
    struct sample sample;
    size_t room; /* how many more bytes of the reply may be kept */
};

/* Starts an attempt, and takes ownership of the request's contents. The caller need not set the
 * sink or the outcome in `params`. */
void call_attempt(struct call *call, struct bridge_params params, struct chat_request *request);

/* Call after an attempt has ended. Returns the time at which to retry, or 0 if the reply is final.
 * `answered` is the number of successful calls to the same upstream so far. */
int64_t call_retry_at(struct call *call, uint64_t answered);

/* Appends the final reply, as sample_write() does, and readies the call for another reply. */
void call_finish(struct call *call, const struct secrets *secrets, struct buf *out);

/* Cancels or forgets the current attempt. */
void call_clear(struct call *call);
