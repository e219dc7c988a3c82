/* The real transport: libcurl, over a pool of connections that are kept alive. */
#pragma once

#include "base/budget.h"
#include "upstream/origins.h"
#include "upstream/transport.h"

struct pool_options {
    const char *peer;    /* what error messages call the server; NULL for "upstream" */
    const char *ca_file; /* NULL: see trust.h */
    int64_t connect_timeout;
    int64_t idle_timeout; /* the longest silence from the upstream */
    int64_t keep_idle;    /* the longest that a connection may have been idle when it is reused */
    int64_t keep_warm; /* how long after a request to keep a connection open by pings; may be 0 */
    struct origins *origins; /* shared with other threads' pools; may be NULL */
    struct budget *memory;   /* charged for large buffers; may be NULL */
};

/* Call once, before any thread starts. */
void upstream_init(void);

/* Copies the options. Every transfer must have ended or been cancelled before pool_free(). */
struct transport *pool_new(struct loop *loop, const struct pool_options *options);
void pool_free(struct transport *transport);
