/* An HTTP/1.1 server on an event loop: libmicrohttpd, with deadlines, backpressure both ways, and
 * notice of clients that leave. */
#pragma once

#include <sys/socket.h>

#include "base/headers.h"
#include "base/loop.h"

struct http_server;

/* One request and its reply, from `begin` until `finish`. */
struct http_call {
    void *context; /* the application's */
    struct slice method;
    struct slice target; /* as it was sent, not decoded */
    struct headers headers;
    int64_t length;         /* of the body; negative if it comes in chunks */
    const char *fault;      /* why the request's framing cannot be trusted; NULL if it can */
    bool headers_too_large; /* they leave no room for those of a reply */
    int64_t started_at;
    uint64_t bytes_in;
    uint64_t bytes_out;
    int status;
    struct headers reply_headers; /* the application fills them before http_respond() */
};

/* None of these runs inside a call to one of the functions below. */
struct http_events {
    /* The headers have come. */
    void (*begin)(void *context, struct http_call *call);
    /* The body, and then its end. Once the reply has ended, the rest is discarded unseen. */
    void (*data)(struct http_call *call, struct slice bytes);
    void (*complete)(struct http_call *call);
    /* The body is coming too slowly; the application ends the reply now. */
    void (*too_slow)(struct http_call *call);
    /* All that was written has gone to the client. */
    void (*drained)(struct http_call *call);
    /* The last event. */
    void (*finish)(struct http_call *call, bool client_left);
    /* After http_server_drain(): no connection is left. */
    void (*emptied)(void *context);
};

struct http_options {
    const char *tls_cert; /* PEM text that outlives the server, or NULL for plain HTTP */
    const char *tls_key;
    int64_t client_timeout;
    int64_t keep_alive;
    struct slice headers_too_slow; /* the JSON body of that 408 */
};

/* Returns NULL if the certificate is unusable or descriptors have run out. */
struct http_server *http_server_new(struct loop *loop, const struct http_options *options,
                                    const struct http_events *events, void *context);

/* Takes over an accepted socket. */
void http_server_adopt(struct http_server *server, int fd, const struct sockaddr *peer,
                       socklen_t size);

size_t http_server_connections(const struct http_server *server);

/* Closes the connection that has been idle longest, if any is, and for a moment keeps none alive.
 */
void http_server_make_room(struct http_server *server);

/* Lets requests finish, and closes each connection when it has none. */
void http_server_drain(struct http_server *server);

/* Cuts off what still runs. */
void http_server_free(struct http_server *server);

/* Starts the reply. `length` is negative if it is not known. */
void http_respond(struct http_call *call, int status, int64_t length);

/* Queues part of the body, and returns how many bytes now wait for the client. */
size_t http_write(struct http_call *call, struct slice bytes);

/* A reply that is not `whole` ends by breaking the connection, so that the client can tell. */
void http_end(struct http_call *call, bool whole);

/* While paused, the client is held back and its silence is not timed, unless a reply has begun. */
void http_pause_upload(struct http_call *call, bool paused);
