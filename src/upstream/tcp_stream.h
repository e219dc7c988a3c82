/* Bytes to and from a server, over TCP or TLS, for a protocol other than HTTP. libcurl resolves the
 * name, connects and verifies the certificate, all without blocking the loop. */
#pragma once

#include "base/loop.h"
#include "base/slice.h"

struct tcp_stream;

struct tcp_options {
    const char *authority; /* HOST:PORT of the service; an outbound proxy is never used */
    bool uses_tls;
    const char *ca_file; /* NULL: trust the system's certificates */
};

/* Callbacks, which may call any function here but tcp_stream_free(). They run only from the loop.
 */
struct tcp_events {
    void (*data)(void *context, struct slice bytes);
    /* The connection could not be made, or was lost. The stream is closed. */
    void (*failed)(void *context, const char *cause);
};

/* Copies the options. The stream starts closed, and may be opened and closed any number of times.
 */
struct tcp_stream *tcp_stream_new(struct loop *loop, const struct tcp_options *options,
                                  const struct tcp_events *events, void *context);
void tcp_stream_free(struct tcp_stream *stream);

/* Starts to connect to `authority` (HOST:PORT), one of the service's servers. The certificate must
 * match that host. But if the host is an IP address and the service has a DNS name, the certificate
 * must match the service's name. There is no time limit, so the caller must set one. */
void tcp_stream_open(struct tcp_stream *stream, const char *authority);

/* Drops the bytes that have not been sent, and no event follows. Harmless if the stream is closed.
 */
void tcp_stream_close(struct tcp_stream *stream);

/* Sends the bytes, or queues a copy until they can be sent. The stream must have been opened. */
void tcp_stream_write(struct tcp_stream *stream, struct slice bytes);
