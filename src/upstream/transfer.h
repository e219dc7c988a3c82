/* HTTP requests to an upstream, on an event loop, over pooled connections.
 * A request is delivered at most once, and redirects are never followed. */
#pragma once

#include "base/budget.h"
#include "base/rope.h"
#include "loop/loop.h"
#include "upstream/headers.h"
#include "json/api_error.h"

/* One a thread. */
struct pool;
struct transfer;

struct pool_options {
    const char *ca_file; /* NULL: the system's */
    int64_t connect_timeout;
    int64_t idle_timeout;  /* the longest silence from the upstream */
    int64_t keep_idle;     /* how long an unused connection stays fit for reuse */
    struct budget *memory; /* for large buffers, while it has plenty of room; may be NULL */
};

/* Call once, before any thread starts. */
void upstream_init(void);

/* Copies the options. Every transfer must have ended or been cancelled before pool_free(). */
struct pool *pool_new(struct loop *loop, const struct pool_options *options);
struct loop *pool_loop(const struct pool *pool);
void pool_free(struct pool *pool);

enum { UNKNOWN_LENGTH = -1 };

struct transfer_request {
    const char *method;
    const char *url;
    const struct headers *headers;
    const struct rope *body; /* borrowed until the end or transfer_has_sent_body(); may be NULL */
    bool uploads;            /* the body comes through transfer_upload() instead */
    int64_t upload_length;   /* or UNKNOWN_LENGTH */
    bool long_lived;         /* a stream: small buffers matter more than few system calls */
};

/* Any transfer function may be called from these. None of them runs inside transfer_start(). */
struct transfer_events {
    void (*head)(void *context, int status, const struct headers *headers);
    void (*data)(void *context, struct slice bytes);
    /* The last call; the transfer is gone. `failure`, a 502 or 504, is NULL after a whole reply. */
    void (*end)(void *context, const struct api_error *failure);
    /* All that was given to transfer_upload() has been sent. */
    void (*drained)(void *context);
};

/* Copies all of the request but its body. */
struct transfer *transfer_start(struct pool *pool, const struct transfer_request *request,
                                const struct transfer_events *events, void *context);

/* Queues more of the body, and returns how many bytes now wait. Empty bytes end the body. */
size_t transfer_upload(struct transfer *transfer, struct slice bytes);

/* Whether the body has been read to its end; if so, the transfer no longer borrows it. */
bool transfer_has_sent_body(const struct transfer *transfer);

/* While paused, the upstream is held back and its silence is not timed. */
void transfer_pause(struct transfer *transfer, bool paused);

/* Hangs up. The transfer is gone, and no event follows. */
void transfer_cancel(struct transfer *transfer);

/* The same for a reply whose last bytes are due any moment: reads them, to keep the connection. */
void transfer_abandon(struct transfer *transfer);
