#include <limits.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "server/http/connection.h"

/* MHD_run() reads only one buffer from each connection. Repeating it for up to this long saves a
 * large upload many turns of the loop, without delaying other work noticeably. */
static const int64_t MAX_TURN = 2 * MILLISECOND;

static int epoll_fd_of(struct MHD_Daemon *daemon) {
    return MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

static void stop_daemon(struct http_server *server, struct MHD_Daemon *daemon) {
    MHD_run(daemon);
    loop_unwatch(server->loop, epoll_fd_of(daemon));
    MHD_stop_daemon(daemon);
}

/* Returns whether it has more to do. */
static bool run_daemon(struct MHD_Daemon *daemon) {
    MHD_UNSIGNED_LONG_LONG wait = 0;
    MHD_run(daemon);
    return MHD_get_timeout(daemon, &wait) == MHD_YES && wait == 0;
}

/* Likewise, and stops each retired daemon once its last connection has closed. */
static bool run_retired_daemons(struct http_server *server) {
    bool has_work = false;
    for (size_t at = server->retired.count; at-- > 0;) {
        struct MHD_Daemon *daemon = server->retired.items[at];
        has_work |= run_daemon(daemon);
        if (MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections ==
            0) {
            server->retired.items[at] = server->retired.items[--server->retired.count];
            stop_daemon(server, daemon);
        }
    }
    return has_work;
}

static void run(void *context) {
    struct http_server *server = context;
    int64_t until = clock_now() + MAX_TURN;
    do {
        bool has_work = run_daemon(server->daemon);
        if (!run_retired_daemons(server) && !has_work)
            return;
    } while (clock_now() < until);
    loop_yield(server->loop, &server->run);
}

static void on_ready(void *context, int fd, uint32_t events) {
    (void)fd, (void)events;
    struct http_server *server = context;
    loop_defer(server->loop, &server->run);
}

static void on_deadline(void *context) {
    struct connection *connection = context;
    struct http_server *server = connection->server;
    struct transaction *tx = &connection->tx;
    if (!connection->deadline)
        return;
    if (loop_now(server->loop) < connection->deadline) {
        timer_set(server->loop, &connection->timer, connection->deadline);
    } else if (connection->is_closed || !direct_can_interrupt(connection) ||
               tx->reply != REPLY_NONE) {
        connection_abort(connection);
    } else if (connection->stage == STAGE_HEADERS) {
        headers_add(&tx->request.reply_headers, S("Content-Type"), S("application/json"));
        direct_interrupt(connection, 408, server->options.headers_too_slow);
    } else {
        server->events->too_slow(&tx->request);
    }
}

static struct connection *open_connection(struct http_server *server, struct MHD_Connection *mhd) {
    struct connection *connection = NEW(struct connection);
    connection->server = server;
    connection->mhd = mhd;
    connection->fd = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    connection->timer = (struct timer){.run = on_deadline, .context = connection};
    connection->flush = (struct task){.run = outgoing_flush, .context = connection};
    server->connections++;
    connection_await_writable(connection, false);
    connection_set_stage(connection, STAGE_IDLE);
    return connection;
}

static void report_if_all_closed(struct http_server *server) {
    if (server->connections || !server->on_all_closed)
        return;
    server->on_all_closed(server->on_all_closed_context);
    server->on_all_closed = NULL;
}

static void close_connection(struct connection *connection) {
    struct http_server *server = connection->server;
    connection_finish_request(connection, true); /* libmicrohttpd may skip incoming_done() */
    loop_unwatch(server->loop, connection->fd);
    timer_cancel(server->loop, &connection->timer);
    list_remove(&connection->link);
    buf_free(&connection->target);
    alloc_free(connection);
    server->connections--;
    report_if_all_closed(server);
}

static void on_connection(void *context, struct MHD_Connection *mhd, void **socket_context,
                          enum MHD_ConnectionNotificationCode code) {
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *socket_context = open_connection(context, mhd);
    else
        close_connection(*socket_context);
}

/* Turns off libmicrohttpd's percent-decoding: the application reads the raw target. */
static size_t leave_escaped(void *context, struct MHD_Connection *mhd, char *text) {
    (void)context, (void)mhd;
    return strlen(text);
}

static struct MHD_Daemon *start_daemon(struct http_server *server, const char *cert,
                                       const char *key) {
    struct MHD_OptionItem tls[] = {
        {cert ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     (cert ? MHD_USE_TLS : 0);
    /* clang-format off */
    struct MHD_Daemon *daemon = MHD_start_daemon(flags, 0, NULL, NULL, incoming_step, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, incoming_target, server,
        MHD_OPTION_NOTIFY_COMPLETED, incoming_done, server,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    /* clang-format on */
    if (daemon)
        loop_watch(server->loop, epoll_fd_of(daemon), EPOLLIN, on_ready, server);
    return daemon;
}

struct http_server *http_server_new(struct loop *loop, const struct http_options *options,
                                    const struct http_events *events, void *context) {
    struct http_server *server = NEW(struct http_server);
    *server = (struct http_server){.loop = loop,
                                   .options = *options,
                                   .events = events,
                                   .context = context,
                                   .run = {.run = run, .context = server}};
    list_init(&server->idle);
    list_init(&server->busy);
    server->daemon = start_daemon(server, options->tls_cert, options->tls_key);
    if (!server->daemon) {
        alloc_free(server);
        return NULL;
    }
    return server;
}

/* A libmicrohttpd daemon cannot change its certificate, so a new daemon takes over. */
bool http_server_set_certificate(struct http_server *server, const char *cert, const char *key) {
    if (strcmp(cert, server->options.tls_cert) != 0 || strcmp(key, server->options.tls_key) != 0) {
        struct MHD_Daemon *daemon = start_daemon(server, cert, key);
        if (!daemon)
            return false;
        VEC_PUSH(&server->retired, server->daemon);
        server->daemon = daemon;
        loop_defer(server->loop, &server->run);
    }
    server->options.tls_cert = cert;
    server->options.tls_key = key;
    return true;
}

void http_server_adopt(struct http_server *server, int fd, const struct sockaddr *peer,
                       socklen_t size) {
    MHD_add_connection(server->daemon, fd, peer, size); /* it closes the socket if it fails */
}

size_t http_server_connections(const struct http_server *server) {
    return server->connections;
}

void http_server_make_room(struct http_server *server) {
    int64_t now = loop_now(server->loop);
    server->no_keep_alive_until = now + SECOND / 10;
    /* Leave recently used connections alone: a request may be on its way. */
    LIST_EACH(link, &server->idle) {
        struct connection *connection = OWNER_OF(link, struct connection, link);
        int unread = 0;
        if (now - connection->stage_began < SECOND)
            break;
        if (ioctl(connection->fd, FIONREAD, &unread) == 0 && unread == 0) {
            connection_abort(connection);
            break;
        }
    }
}

void http_server_drain(struct http_server *server, loop_callback *done, void *context) {
    server->draining = true;
    server->on_all_closed = done;
    server->on_all_closed_context = context;
    LIST_EACH(link, &server->idle)
        connection_restart_timeout(OWNER_OF(link, struct connection, link));
    report_if_all_closed(server);
}

void http_server_free(struct http_server *server) {
    server->on_all_closed = NULL;
    LIST_EACH(link, &server->busy) /* libmicrohttpd aborts if it is stopped with any suspended */
        connection_abort(OWNER_OF(link, struct connection, link));
    LIST_EACH(link, &server->idle)
        connection_abort(OWNER_OF(link, struct connection, link));
    stop_daemon(server, server->daemon);
    VEC_EACH(daemon, &server->retired)
        stop_daemon(server, *daemon);
    alloc_free(server->retired.items);
    task_cancel(&server->run);
    alloc_free(server);
}
