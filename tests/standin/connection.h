/* Just enough HTTP/1.1 to be a cheap upstream: keep-alive, bodies with a length, no pipelining. */
#pragma once

#include <openssl/ssl.h>

#include "base/loop.h"

struct server {
    struct loop *loop;
    SSL_CTX *tls; /* NULL for plain HTTP */
    uint64_t connections;
    uint64_t exports; /* of traces, for which it is the collector */
};

/* Serves a non-blocking socket until the peer leaves, then closes it. */
void connection_start(struct server *server, int fd);
