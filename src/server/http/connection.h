/* The internals of http/. Each of its files calls only those after it in this list:
 *
 *   server.c      spreads connections over daemons
 *   daemon.c      runs libmicrohttpd, and opens, times out and closes connections
 *   incoming.c    hands requests to the application
 *   outgoing.c    hands replies to libmicrohttpd
 *   direct.c      writes to the socket itself, where libmicrohttpd is too slow or cannot
 *   connection.c  keeps a connection's state and deadline */
#pragma once

#include <microhttpd.h>
#include <stdatomic.h>

#include "base/vec.h"
#include "server/http/http.h"

/* The size of libmicrohttpd's pool for each connection. All of it is resident. The pool holds the
 * read buffer, and the headers of both the request and the reply. */
enum { CONNECTION_MEMORY = 26 * 1024 };

struct daemon {
    struct http_server *server;
    struct MHD_Daemon *mhd;
    struct link link;
    struct task run; /* calls MHD_run() */
    size_t connections;
    bool has_old_certificate;
};

struct http_server {
    struct loop *loop;
    struct http_options options;
    const struct http_events *events;
    void *context;
    struct link daemons;
    /* The one daemon that keeps running even when it has no connections. */
    struct daemon *lasting_daemon;
    struct link idle; /* connections, the longest idle first */
    struct link busy;
    atomic_size_t connections;
    bool draining;
    loop_callback *on_all_closed; /* NULL except while a drain is waiting to finish */
    void *on_all_closed_context;
    int64_t no_keep_alive_until; /* set while new clients wait for a free connection */
};

/* How much of the request has arrived.
 *
 *   IDLE ─▶ HEADERS ─▶ BODY ─▶ REPLY     From any of these, a finished request leads to IDLE.
 *              └────────┴─▶ LINGERING    This ends only with the connection. */
enum stage {
    STAGE_IDLE,
    STAGE_HEADERS,
    STAGE_BODY,
    STAGE_REPLY, /* the whole request has arrived */
    /* The request was answered before it fully arrived; the client gets time to read the answer. */
    STAGE_LINGERING
};

/* How much of the reply the application has written: NONE, then OPEN, then WHOLE or CUT. */
enum reply_progress { REPLY_NONE, REPLY_OPEN, REPLY_WHOLE, REPLY_CUT };

/* Which code does I/O on the socket. */
enum io_mode {
    IO_LIBRARY,   /* libmicrohttpd */
    IO_SUSPENDED, /* nobody */
    IO_DIRECT,    /* direct.c, while libmicrohttpd has the connection suspended */
};

/* The current request and its reply. `{0}` between requests. */
struct transaction {
    struct http_request request; /* must be first, for connection_of() */
    bool is_chunkable;           /* the client speaks HTTP/1.1 */
    bool upload_paused;
    int64_t upload_time_left;
    enum reply_progress reply;
    bool queued;        /* libmicrohttpd has been given the reply */
    size_t header_room; /* bytes left for the reply's headers */
    int64_t reply_length;
    struct buf out; /* the reply's body, of which `out_sent` bytes have been sent */
    size_t out_sent;
    struct buf raw; /* bytes that direct.c has framed, and that the socket has not yet accepted */
    struct timer reader_check;
    int in_socket; /* the bytes in the kernel's send queue, at the last check */
};

struct connection {
    struct transaction tx; /* must be first, for connection_of() */
    struct http_server *server;
    struct daemon *daemon;
    struct MHD_Connection *mhd;
    int fd;
    struct link link;
    struct buf target;
    enum stage stage;
    int64_t stage_began;
    enum io_mode io;
    bool has_served;
    bool is_closed;   /* by either side, although libmicrohttpd may not have noticed yet */
    int64_t deadline; /* 0 for none */
    struct timer timer;
    struct task flush;
};

static inline struct connection *connection_of(struct http_request *request) {
    return (struct connection *)request;
}

static inline bool has_reply_ended(const struct transaction *tx) {
    return tx->reply == REPLY_WHOLE || tx->reply == REPLY_CUT;
}

static inline struct slice unsent_body(const struct transaction *tx) {
    return slice_skip(buf_slice(&tx->out), tx->out_sent);
}

/* daemon.c. daemon_start() returns NULL if the certificate is unusable or descriptors have run
 * out. */
struct daemon *daemon_start(struct http_server *server, const char *cert, const char *key);
void daemon_stop(struct daemon *daemon);
void report_if_all_closed(struct http_server *server);

/* incoming.c: libmicrohttpd's callbacks for a request. */
void *incoming_target(void *context, const char *target, struct MHD_Connection *mhd);
enum MHD_Result incoming_step(void *context, struct MHD_Connection *mhd, const char *url,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **request_context);
void incoming_done(void *context, struct MHD_Connection *mhd, void **request_context,
                   enum MHD_RequestTerminationCode code);

/* outgoing.c */
void outgoing_flush(void *context); /* a task, whose context is the connection */
enum MHD_Result outgoing_queue(struct connection *connection);

/* direct.c */
void direct_flush(struct connection *connection);
bool direct_can_interrupt(const struct connection *connection);
void direct_interrupt(struct connection *connection, int status, struct slice body);

/* connection.c */
void connection_set_stage(struct connection *connection, enum stage stage);
void connection_set_io(struct connection *connection, enum io_mode io);
void connection_set_timeout(struct connection *connection, int64_t timeout); /* 0 for none */
void connection_restart_timeout(struct connection *connection);
void connection_time_upload(struct connection *connection, size_t bytes);
void connection_time_reader(struct connection *connection);
void connection_flush_soon(struct connection *connection);
void connection_await_writable(struct connection *connection, bool awaited);
void connection_consume_body(struct connection *connection, size_t size);
void connection_report_drained(struct connection *connection);
void connection_finish_request(struct connection *connection, bool client_left);
bool connection_has_unread_bytes(const struct connection *connection);
void connection_reset_if_unframed(struct connection *connection);
void connection_abort(struct connection *connection);
