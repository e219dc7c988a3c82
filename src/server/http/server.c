#include <limits.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "server/http/connection.h"

/* Each run reads one buffer a connection. Going on for this long spares a large upload most turns
 * of the loop, and holds nothing else up noticeably. */
static const int64_t MAX_TURN = 2 * MILLISECOND;

static bool has_work(struct http_server *server) {
    MHD_UNSIGNED_LONG_LONG wait = 0;
    return MHD_get_timeout(server->daemon, &wait) == MHD_YES && wait == 0;
}

static void run(void *context) {
    struct http_server *server = context;
    int64_t until = clock_now() + MAX_TURN;
    do {
        MHD_run(server->daemon);
        if (!has_work(server))
            return;
    } while (clock_now() < until);
    loop_yield(server->loop, &server->run);
}

void server_run_soon(struct http_server *server) {
    loop_defer(server->loop, &server->run);
}

static void on_ready(void *context, int fd, uint32_t events) {
    (void)fd, (void)events;
    server_run_soon(context);
}

/* The application reads the raw target, so decoding it would only give it ways to fail. */
static size_t leave_escaped(void *context, struct MHD_Connection *mhd, char *text) {
    (void)context, (void)mhd;
    return strlen(text);
}

static int epoll_fd_of(struct http_server *server) {
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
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
    struct MHD_OptionItem tls[] = {
        {options->tls_cert ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         (void *)options->tls_cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->tls_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     (options->tls_cert ? MHD_USE_TLS : 0);
    /* clang-format off */
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, incoming_step, server,
        MHD_OPTION_NOTIFY_CONNECTION, connection_notify, server,
        MHD_OPTION_URI_LOG_CALLBACK, incoming_target, server,
        MHD_OPTION_NOTIFY_COMPLETED, incoming_done, server,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->daemon) {
        alloc_free(server);
        return NULL;
    }
    loop_watch(loop, epoll_fd_of(server), EPOLLIN, on_ready, server);
    return server;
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
    server->crowded_until = now + SECOND / 10;
    /* A connection that was just opened or used may have a request on its way. */
    LIST_EACH(link, &server->idle) {
        struct connection *connection = OWNER_OF(link, struct connection, link);
        int unread = 0;
        if (now - connection->stage_began < SECOND)
            break;
        if (ioctl(connection->fd, FIONREAD, &unread) == 0 && unread == 0) {
            connection_break(connection);
            break;
        }
    }
}

void http_server_drain(struct http_server *server) {
    server->draining = true;
    struct link *last = server->idle.previous;
    LIST_EACH(link, &server->idle) {
        struct connection *connection = OWNER_OF(link, struct connection, link);
        connection_enter(connection, connection->stage); /* with less time, and at the list's end */
        if (link == last)
            break;
    }
    if (server->connections == 0)
        server->events->emptied(server->context);
}

void http_server_free(struct http_server *server) {
    server->draining = false;
    LIST_EACH(link, &server->busy) /* libmicrohttpd aborts if it is stopped with any suspended */
        connection_break(OWNER_OF(link, struct connection, link));
    LIST_EACH(link, &server->idle)
        connection_break(OWNER_OF(link, struct connection, link));
    MHD_run(server->daemon);
    loop_unwatch(server->loop, epoll_fd_of(server));
    MHD_stop_daemon(server->daemon);
    task_cancel(&server->run);
    alloc_free(server);
}
