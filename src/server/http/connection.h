/* Inside http/. server.c drives libmicrohttpd, connection.c watches over each client, incoming.c
 * takes requests from it and outgoing.c sends it replies. */
#pragma once

#include <microhttpd.h>

#include "server/http/http.h"

/* It holds a request's and a reply's headers, half of it is the read buffer, and all is resident.
 */
enum { CONNECTION_MEMORY = 26 * 1024 };

struct http_server {
    struct loop *loop;
    struct http_options options;
    const struct http_events *events;
    void *context;
    struct MHD_Daemon *daemon;
    struct task run;
    struct link idle; /* connections, the longest idle first */
    struct link busy;
    size_t connections;
    bool draining;
    int64_t crowded_until; /* while clients wait to be accepted, none keeps its connection */
};

enum stage {
    STAGE_IDLE,
    STAGE_HEADERS,
    STAGE_BODY,
    STAGE_REPLY,    /* the request is whole */
    STAGE_LINGERING /* the reply has gone early, and the client is given time to read it */
};

/* What belongs to the current request. */
struct request {
    struct http_call call; /* first, so that one leads to the other */
    bool begun;            /* the application has heard of it, and not yet of its finish */
    bool is_chunkable;     /* HTTP/1.1 */
    size_t header_room;    /* for the reply's */
    bool upload_paused;
    int64_t upload_credit; /* time that the body has to spare */
    int64_t reply_length;
    bool ended;
    bool broken;
    bool queued; /* with libmicrohttpd */
    bool writes_direct;
    struct buf out; /* the body not yet sent, from `out_sent` on */
    size_t out_sent;
    struct buf framed; /* the rest of a chunk that the socket took only a part of */
};

struct connection {
    struct request request; /* first, likewise */
    struct http_server *server;
    struct MHD_Connection *mhd;
    int fd;
    struct link link;
    struct buf target;
    enum stage stage;
    int64_t stage_began;
    bool has_served;
    bool suspended;
    bool gone;
    int64_t deadline; /* 0 for none */
    struct timer timer;
    struct task flush;
};

static inline struct connection *connection_of(struct http_call *call) {
    return (struct connection *)call;
}

/* server.c: has libmicrohttpd do its work before the loop sleeps. */
void server_run_soon(struct http_server *server);

/* connection.c */
void connection_notify(void *context, struct MHD_Connection *mhd, void **socket_context,
                       enum MHD_ConnectionNotificationCode code);
void connection_enter(struct connection *connection, enum stage stage);
void connection_allow(struct connection *connection, int64_t time); /* 0 for no limit */
void connection_suspend(struct connection *connection);
void connection_resume(struct connection *connection);
void connection_await_writable(struct connection *connection, bool awaited);
void connection_mark_cut(struct connection *connection);
void connection_break(struct connection *connection);
void connection_finish_request(struct connection *connection, bool client_left);

/* incoming.c: libmicrohttpd's callbacks. */
void *incoming_target(void *context, const char *target, struct MHD_Connection *mhd);
enum MHD_Result incoming_step(void *context, struct MHD_Connection *mhd, const char *url,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **request_context);
void incoming_done(void *context, struct MHD_Connection *mhd, void **request_context,
                   enum MHD_RequestTerminationCode code);

/* outgoing.c */
void outgoing_flush(void *context); /* the connection */
enum MHD_Result outgoing_queue(struct connection *connection);

/* libmicrohttpd cannot answer in the middle of a request; on a plain socket, this can. */
bool outgoing_can_interrupt(const struct connection *connection);
void outgoing_interrupt(struct connection *connection, int status, struct slice body);
