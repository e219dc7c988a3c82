/* A client's connection: its deadlines, its suspension, and its going away. libmicrohttpd neither
 * times nor watches a connection while it is suspended, and trickled bytes reset its own timeout.
 */
#include <sys/epoll.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "server/http/connection.h"

/* While draining: how long a request that may be on its way is waited for. */
static const int64_t FIRST_REQUEST_GRACE = SECOND;
static const int64_t NEXT_REQUEST_GRACE = 250 * MILLISECOND;

/* libmicrohttpd misses the end of a connection that comes along with its last bytes. */
static const int64_t GONE_GRACE = 50 * MILLISECOND;

void connection_allow(struct connection *connection, int64_t time) {
    struct loop *loop = connection->server->loop;
    if (connection->gone)
        time = GONE_GRACE;
    connection->deadline = time ? loop_now(loop) + time : 0;
    /* A timer that is early costs less than moving it at every step. */
    if (time && (!connection->timer.place || connection->deadline < connection->timer.due))
        timer_set(loop, &connection->timer, connection->deadline);
}

static int64_t time_for(const struct connection *connection, enum stage stage) {
    const struct http_server *server = connection->server;
    if (stage == STAGE_REPLY)
        return 0;
    if (server->draining && (stage == STAGE_IDLE || stage == STAGE_LINGERING))
        return connection->has_served ? NEXT_REQUEST_GRACE : FIRST_REQUEST_GRACE;
    return stage == STAGE_IDLE && connection->has_served ? server->options.keep_alive
                                                         : server->options.client_timeout;
}

void connection_enter(struct connection *connection, enum stage stage) {
    struct http_server *server = connection->server;
    bool is_idle = stage == STAGE_IDLE || stage == STAGE_LINGERING;
    connection->stage = stage;
    connection->stage_began = loop_now(server->loop);
    list_remove(&connection->link);
    list_append(is_idle ? &server->idle : &server->busy, &connection->link);
    connection_allow(connection, time_for(connection, stage));
}

void connection_suspend(struct connection *connection) {
    if (!connection->suspended)
        MHD_suspend_connection(connection->mhd);
    connection->suspended = true;
}

void connection_resume(struct connection *connection) {
    if (!connection->suspended)
        return;
    connection->suspended = false;
    connection->request.writes_direct = false;
    MHD_resume_connection(connection->mhd);
    server_run_soon(connection->server); /* resuming wakes nothing by itself */
}

void connection_finish_request(struct connection *connection, bool client_left) {
    struct request *request = &connection->request;
    if (request->begun)
        connection->server->events->finish(&request->call, client_left);
    task_cancel(&connection->flush);
    headers_free(&request->call.headers);
    headers_free(&request->call.reply_headers);
    buf_free(&request->out);
    buf_free(&request->framed);
    *request = (struct request){0};
}

/* In HTTP/1.0 a reply of unknown length ends by closing, so only a reset shows that it was cut.
 * Connecting to nowhere sends one at once; libmicrohttpd would first shut down in good order. */
void connection_mark_cut(struct connection *connection) {
    const struct request *request = &connection->request;
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    if (request->queued && !request->is_chunkable && request->reply_length < 0)
        (void)!connect(connection->fd, &nowhere, sizeof nowhere);
}

void connection_break(struct connection *connection) {
    connection->gone = true;
    connection_mark_cut(connection);
    shutdown(connection->fd, SHUT_RDWR);
    connection_resume(connection);
    list_remove(&connection->link);
}

static void on_event(void *context, int fd, uint32_t events) {
    struct connection *connection = context;
    if (!(events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR))) {
        loop_defer(connection->server->loop, &connection->flush);
        return;
    }
    /* A client that only closed its sending side looks the same, and is taken as gone too. */
    connection->gone = true;
    loop_unwatch(connection->server->loop, fd);
    connection_allow(connection, GONE_GRACE);
    connection_resume(connection);
}

void connection_await_writable(struct connection *connection, bool awaited) {
    if (!connection->gone)
        loop_watch(connection->server->loop, connection->fd, EPOLLRDHUP | (awaited ? EPOLLOUT : 0U),
                   on_event, connection);
}

static void on_timer(void *context) {
    struct connection *connection = context;
    struct http_server *server = connection->server;
    struct request *request = &connection->request;
    if (!connection->deadline)
        return;
    if (loop_now(server->loop) < connection->deadline) {
        timer_set(server->loop, &connection->timer, connection->deadline);
    } else if (connection->gone || !outgoing_can_interrupt(connection) || request->call.status) {
        connection_break(connection);
    } else if (connection->stage == STAGE_HEADERS) {
        headers_add(&request->call.reply_headers, S("Content-Type"), S("application/json"));
        outgoing_interrupt(connection, 408, server->options.headers_too_slow);
    } else {
        server->events->too_slow(&request->call);
    }
}

static struct connection *open_connection(struct http_server *server, struct MHD_Connection *mhd) {
    struct connection *connection = NEW(struct connection);
    connection->server = server;
    connection->mhd = mhd;
    connection->fd = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    connection->timer = (struct timer){.run = on_timer, .context = connection};
    connection->flush = (struct task){.run = outgoing_flush, .context = connection};
    server->connections++;
    connection_await_writable(connection, false);
    connection_enter(connection, STAGE_IDLE);
    return connection;
}

static void close_connection(struct connection *connection) {
    struct http_server *server = connection->server;
    connection_finish_request(connection, true); /* libmicrohttpd does not always say that it has */
    loop_unwatch(server->loop, connection->fd);
    timer_cancel(server->loop, &connection->timer);
    list_remove(&connection->link);
    buf_free(&connection->target);
    alloc_free(connection);
    if (--server->connections == 0 && server->draining)
        server->events->emptied(server->context);
}

void connection_notify(void *context, struct MHD_Connection *mhd, void **socket_context,
                       enum MHD_ConnectionNotificationCode code) {
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *socket_context = open_connection(context, mhd);
    else
        close_connection(*socket_context);
}
