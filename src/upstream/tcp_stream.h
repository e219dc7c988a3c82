/* Bytes to and from a server, over TCP or TLS, for a protocol other than HTTP. libcurl resolves the
 * name, connects and verifies the certificate, all without blocking the loop. */
#pragma once

#include "base/loop.h"
#include "base/slice.h"

struct tcp_stream;

struct tcp_options {
    const char *authority; /* HOST:PORT of the service; an outbound proxy is never used */
    bool uses_tls;
    const char *ca_file; /* NULL: the system's */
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

/* Starts to connect to one of the service's servers, at HOST:PORT. The certificate must be for that
 * host, except that a server which is known only by its IP address must have the service's name, if
 * the service has one. There is no time limit, so the caller needs its own. */
void tcp_stream_open(struct tcp_stream *stream, const char *authority);

/* Drops the bytes that have not been sent, and no event follows. Harmless if the stream is closed.
 */
void tcp_stream_close(struct tcp_stream *stream);

/* Sends the bytes, or keeps a copy until it can. The stream must have been opened. */
void tcp_stream_write(struct tcp_stream *stream, struct slice bytes);
