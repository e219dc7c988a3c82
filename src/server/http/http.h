/* An HTTP/1.1 server on an event loop. It wraps libmicrohttpd, and adds deadlines, backpressure in
 * both directions, and detection of clients that disconnect. */
#pragma once

#include <sys/socket.h>

#include "base/headers.h"
#include "base/loop.h"

struct http_server;

/* One request and its reply. Valid from the `begin` event until the `finish` event. */
struct http_request {
    void *context; /* for the application's own use */
    struct slice method;
    struct slice target; /* as it was sent, not decoded */
    struct headers headers;
    int64_t length;         /* of the body; negative if it comes in chunks */
    const char *malformed;  /* why the request's framing cannot be trusted; NULL if it can */
    bool headers_too_large; /* the request's headers leave no room for a reply's headers */
    int64_t started_at;
    uint64_t bytes_in;
    uint64_t bytes_out;
    int status;
    struct headers reply_headers; /* the application fills them before http_respond() */
};

/* The application's callbacks. They are never called from inside the http_ functions below. */
struct http_events {
    /* The request's headers have arrived. */
    void (*begin)(void *context, struct http_request *request);
    /* Each piece of the body, and then its end. Neither is called once the reply has ended. */
    void (*data)(struct http_request *request, struct slice bytes);
    void (*complete)(struct http_request *request);
    /* The body is coming too slowly; the application ends the reply now. */
    void (*too_slow)(struct http_request *request);
    /* Everything written so far has been sent to the client. */
    void (*drained)(struct http_request *request);
    /* The last event. */
    void (*finish)(struct http_request *request, bool client_left);
};

struct http_options {
    const char *tls_cert; /* PEM text, which is borrowed; NULL for plain HTTP */
    const char *tls_key;
    int64_t client_timeout;
    int64_t keep_alive;
    /* The JSON body of the 408 that is sent when headers arrive too slowly. */
    struct slice headers_too_slow;
};

/* Returns NULL if the certificate is unusable or descriptors have run out. */
struct http_server *http_server_new(struct loop *loop, const struct http_options *options,
                                    const struct http_events *events, void *context);

/* For an HTTPS server: new connections get this certificate, and open connections keep the old one.
 * On success the server borrows `cert` and `key`, and no longer uses the earlier texts. Returns
 * false for the same causes as http_server_new(). */
bool http_server_set_certificate(struct http_server *server, const char *cert, const char *key);

/* Takes over an accepted socket. */
void http_server_adopt(struct http_server *server, int fd, const struct sockaddr *peer,
                       socklen_t size);

/* The number of open connections. May be called from any thread. */
size_t http_server_connections(const struct http_server *server);

/* Call when no more connections can be accepted. Closes the longest-idle connection, and turns
 * keep-alive off for a moment. */
void http_server_make_room(struct http_server *server);

/* Starts a graceful shutdown: each connection closes once it has no request, and `done` is called
 * when none is left. */
void http_server_drain(struct http_server *server, loop_callback *done, void *context);

/* Aborts the requests that are still running. */
void http_server_free(struct http_server *server);

/* Starts the reply. `length` is negative if it is not known. */
void http_respond(struct http_request *request, int status, int64_t length);

/* Queues part of the body, and returns how many bytes now wait for the client. */
size_t http_write(struct http_request *request, struct slice bytes);

/* Ends the reply. If `whole` is false, the connection is broken, so that the client can tell that
 * the reply was cut short. */
void http_end(struct http_request *request, bool whole);

/* Stops or resumes reading the body. No timeout runs during the pause, unless a reply has begun. */
void http_pause_upload(struct http_request *request, bool paused);
