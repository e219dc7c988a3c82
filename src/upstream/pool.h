/* Inside upstream/: a libcurl multi handle driven by the event loop. */
#pragma once

#include <curl/curl.h>

#include "upstream/transfer.h"

struct pool {
    struct loop *loop;
    struct pool_options options;
    CURLM *multi;
    CURLSH *tls_sessions;
    struct timer timer;
    struct task kick;
    VEC(CURL *) spare_handles;
    struct link transfers;
};

/* A handle with the options that all requests share; the others may be left from its last use. */
CURL *pool_take_handle(struct pool *pool);

/* Only a handle whose transfer ended well is used again: others keep state, such as a pending
 * rewind. */
void pool_return_handle(struct pool *pool, CURL *handle, bool is_clean);

/* What the pool tells transfer.c. */
void transfer_completed(CURL *handle, CURLcode result);
void transfer_discard(struct link *link);
