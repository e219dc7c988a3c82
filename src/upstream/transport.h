/* The interface through which HTTP requests reach an upstream. pool.h implements it with libcurl,
 * and unit tests with a fake. A request is delivered at most once, and no redirect is followed. */
#pragma once

#include <stdatomic.h>

#include "base/headers.h"
#include "base/loop.h"
#include "base/rope.h"
#include "json/api_error.h"

/* One request and its reply. */
struct transfer;

enum { UNKNOWN_LENGTH = -1 };

struct transfer_request {
    const char *method;
    const char *url;
    const struct headers *headers;
    const struct rope *body; /* may be NULL; borrowed until `end` or has_sent_body() is true */
    bool uploads;            /* the body comes through upload() instead */
    int64_t upload_length;   /* or UNKNOWN_LENGTH */
    bool long_lived;         /* a stream: small buffers matter more than few system calls */
    bool keeps_encoding;     /* a compressed reply is not decoded */
};

/* Callbacks, which may call any of the transport's functions. None of them runs inside start(). */
struct transfer_events {
    void (*head)(void *context, int status, const struct headers *headers);
    void (*data)(void *context, struct slice bytes);
    /* The last event, after which the transfer is freed. `failure` is a 502, 503 or 504, or NULL
     * after a complete reply. */
    void (*end)(void *context, const struct api_error *failure);
    /* Everything passed to upload() so far has been sent. */
    void (*drained)(void *context);
};

/* A transport belongs to one event loop, and so to one thread. */
struct transport {
    struct loop *loop;

    /* Copies the request, except for its body. */
    struct transfer *(*start)(struct transport *transport, const struct transfer_request *request,
                              const struct transfer_events *events, void *context);

    /* Queues more of the body, and returns how many bytes now wait. An empty slice ends it. */
    size_t (*upload)(struct transfer *transfer, struct slice bytes);

    /* Whether the body has been read to its end; if so, the transfer no longer borrows it. */
    bool (*has_sent_body)(const struct transfer *transfer);

    /* While paused, nothing is read from the upstream, and its silence does not time out. Bytes
     * already read from a compressed reply may still be delivered. */
    void (*pause)(struct transfer *transfer, bool paused);

    /* Closes the connection. The transfer is gone, and no event follows. */
    void (*cancel)(struct transfer *transfer);

    /* Like cancel(), but for a reply that is about to end: the rest is read and discarded, so that
     * the connection can be reused. */
    void (*abandon)(struct transfer *transfer);

    atomic_int idle_connections; /* any thread may read it; 0 if the transport keeps none */
};
