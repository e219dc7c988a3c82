/* Gets one reply through the bridge, in as many attempts as its transient failures take. */
#pragma once

#include "bridge/bridge.h"
#include "migrate/compare/sample.h"

/* What the calls of one command share, so that a 429 slows them all. `{0}` is full speed. */
struct pace {
    int64_t paused_until; /* no attempt should start before this time */
    int64_t spacing;      /* the gap between attempts after a 429; each reply shortens it */
};

/* Set the first three members in a zeroed one. */
struct call {
    struct pace *pace;
    loop_callback *ended; /* an attempt has ended; clear the call later, not from inside this */
    void *context;

    unsigned attempts;
    unsigned failures; /* the failed attempts that count towards giving up */
    unsigned limited;  /* the attempts that met a 429 */
    uint64_t answered; /* call_retry_at()'s `answered` at the previous attempt */

    struct bridge *bridge; /* this and the rest are of the current attempt */
    struct outcome outcome;
    struct sample sample;
    size_t room; /* for more bytes of the reply */
};

/* Starts an attempt. It sets the params' sink and outcome, and takes the request's contents. */
void call_attempt(struct call *call, struct bridge_params params, struct chat_request *request);

/* After an attempt has ended: the time at which to make another, or 0 if its reply is final.
 * `answered` counts the calls to the same upstream that have succeeded so far. */
int64_t call_retry_at(struct call *call, uint64_t answered);

/* Appends the final reply, as sample_write() does, and readies the call for another reply. */
void call_finish(struct call *call, const struct secrets *secrets, struct buf *out);

/* Cancels or forgets the current attempt. */
void call_clear(struct call *call);
