/* One libmicrohttpd daemon: runs it, and opens, times out and closes its connections. */
#include <limits.h>
#include <sys/epoll.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "server/http/connection.h"

/* How long to keep calling MHD_run(), which reads only one buffer from each connection per call.
 * Repeating it saves a large upload many event-loop iterations, and barely delays other work. */
static const int64_t MAX_TURN = 2 * MILLISECOND;

static int epoll_fd_of(const struct daemon *daemon) {
    return MHD_get_daemon_info(daemon->mhd, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

void daemon_stop(struct daemon *daemon) {
    MHD_run(daemon->mhd);
    loop_unwatch(daemon->server->loop, epoll_fd_of(daemon));
    MHD_stop_daemon(daemon->mhd);
    task_cancel(&daemon->run);
    list_remove(&daemon->link);
    alloc_free(daemon);
}

/* Returns whether the daemon has more work to do at once. */
static bool run_once(struct daemon *daemon) {
    MHD_UNSIGNED_LONG_LONG wait = 0;
    MHD_run(daemon->mhd);
    return MHD_get_timeout(daemon->mhd, &wait) == MHD_YES && wait == 0;
}

static void run(void *context) {
    struct daemon *daemon = context;
    struct loop *loop = daemon->server->loop;
    for (int64_t until = 0; run_once(daemon);) {
        int64_t now = clock_now();
        until = until ? until : now + MAX_TURN;
        if (now >= until) {
            loop_yield(loop, &daemon->run);
            return;
        }
    }
    if (daemon->connections == 0 && daemon != daemon->server->lasting_daemon)
        daemon_stop(daemon);
}

static void on_ready(void *context, int fd, uint32_t events) {
    (void)fd, (void)events;
    struct daemon *daemon = context;
    loop_defer(daemon->server->loop, &daemon->run);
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

static struct connection *open_connection(struct daemon *daemon, struct MHD_Connection *mhd) {
    struct http_server *server = daemon->server;
    struct connection *connection = NEW(struct connection);
    connection->server = server;
    connection->daemon = daemon;
    connection->mhd = mhd;
    connection->fd = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    connection->timer = (struct timer){.run = on_deadline, .context = connection};
    connection->flush = (struct task){.run = outgoing_flush, .context = connection};
    daemon->connections++;
    server->connections++;
    connection_await_writable(connection, false);
    connection_set_stage(connection, STAGE_IDLE);
    return connection;
}

void report_if_all_closed(struct http_server *server) {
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
    connection->daemon->connections--;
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

struct daemon *daemon_start(struct http_server *server, const char *cert, const char *key) {
    struct daemon *daemon = NEW(struct daemon);
    *daemon = (struct daemon){.server = server, .run = {.run = run, .context = daemon}};
    struct MHD_OptionItem tls[] = {
        {cert ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     (cert ? MHD_USE_TLS : 0);
    /* clang-format off */
    daemon->mhd = MHD_start_daemon(flags, 0, NULL, NULL, incoming_step, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, daemon,
        MHD_OPTION_URI_LOG_CALLBACK, incoming_target, server,
        MHD_OPTION_NOTIFY_COMPLETED, incoming_done, server,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    /* clang-format on */
    if (!daemon->mhd) {
        alloc_free(daemon);
        return NULL;
    }
    list_append(&server->daemons, &daemon->link);
    loop_watch(server->loop, epoll_fd_of(daemon), EPOLLIN, on_ready, daemon);
    return daemon;
}
