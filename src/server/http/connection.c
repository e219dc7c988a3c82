/* A client connection's state and deadline. We time connections ourselves, because libmicrohttpd
 * neither times nor watches a suspended connection, and any byte resets its timeout. */
#include <assert.h>
#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "server/http/connection.h"

/* During shutdown: how long an idle connection waits for a request that may be on its way. */
static const int64_t FIRST_REQUEST_GRACE = SECOND;
static const int64_t NEXT_REQUEST_GRACE = 250 * MILLISECOND;

/* libmicrohttpd fails to notice a close that arrives together with the client's last bytes. So we
 * abort a closed connection ourselves after this long. */
static const int64_t CLOSE_GRACE = 50 * MILLISECOND;

enum { MIN_BYTES_PER_SECOND = 1024 };

void connection_set_timeout(struct connection *connection, int64_t timeout) {
    struct loop *loop = connection->server->loop;
    if (connection->is_closed)
        timeout = CLOSE_GRACE;
    connection->deadline = timeout ? loop_now(loop) + timeout : 0;
    /* If the deadline only moves later, the timer is left alone, which is cheaper. When the timer
     * fires early, on_deadline() sets it again. */
    if (timeout &&
        (!timer_is_set(&connection->timer) || connection->deadline < connection->timer.due))
        timer_set(loop, &connection->timer, connection->deadline);
}

static bool is_idle(enum stage stage) {
    return stage == STAGE_IDLE || stage == STAGE_LINGERING;
}

void connection_restart_timeout(struct connection *connection) {
    const struct http_server *server = connection->server;
    int64_t timeout = server->options.client_timeout;
    if (connection->stage == STAGE_REPLY)
        timeout = 0;
    else if (server->draining && is_idle(connection->stage))
        timeout = connection->has_served ? NEXT_REQUEST_GRACE : FIRST_REQUEST_GRACE;
    else if (connection->stage == STAGE_IDLE && connection->has_served)
        timeout = server->options.keep_alive;
    connection_set_timeout(connection, timeout);
}

/* The only place where the stage changes. */
void connection_set_stage(struct connection *connection, enum stage stage) {
    struct http_server *server = connection->server;
    enum stage from = connection->stage;
    assert(stage == STAGE_IDLE        ? from != STAGE_LINGERING
           : stage == STAGE_LINGERING ? from == STAGE_HEADERS || from == STAGE_BODY
                                      : stage == from + 1);
    connection->stage = stage;
    connection->stage_began = loop_now(server->loop);
    list_remove(&connection->link);
    list_append(is_idle(stage) ? &server->idle : &server->busy, &connection->link);
    connection_restart_timeout(connection);
}

/* The only place where the I/O mode changes. Any mode may follow any other. */
void connection_set_io(struct connection *connection, enum io_mode io) {
    bool was_suspended = connection->io != IO_LIBRARY;
    connection->io = io;
    if (io != IO_LIBRARY && !was_suspended) {
        MHD_suspend_connection(connection->mhd);
    } else if (io == IO_LIBRARY && was_suspended) {
        MHD_resume_connection(connection->mhd); /* this alone does not wake libmicrohttpd */
        loop_defer(connection->server->loop, &connection->daemon->run);
    }
}

/* Enforces a minimum upload rate. `upload_time_left` runs down while we wait for the client. Each
 * byte that arrives adds a little time, up to a total of client-timeout. */
void connection_time_upload(struct connection *connection, size_t bytes) {
    struct transaction *tx = &connection->tx;
    if (connection->deadline)
        tx->upload_time_left = connection->deadline - loop_now(connection->server->loop);
    if (!has_reply_ended(tx))
        tx->upload_time_left += (int64_t)bytes * SECOND / MIN_BYTES_PER_SECOND;
    tx->upload_time_left = MIN(tx->upload_time_left, connection->server->options.client_timeout);
    /* The client is not timed while we have paused its upload, unless the upstream has begun to
     * reply. That upstream may stop reading until we read its reply, so without a timeout the pause
     * could last for ever. */
    bool is_timed = !tx->upload_paused || tx->reply != REPLY_NONE;
    connection_set_timeout(connection, is_timed ? MAX(tx->upload_time_left, 1) : 0);
}

static void schedule_reader_check(struct connection *connection) {
    struct http_server *server = connection->server;
    timer_set(server->loop, &connection->tx.reader_check,
              loop_now(server->loop) + server->options.client_timeout / 8);
}

/* Restarts the timeout if the kernel's send queue has changed, which shows that the client is
 * reading. Waiting for the socket to be writable is not enough: a third of the queue, which can
 * hold megabytes, must drain first, and a slow client may need longer than the timeout for that. */
static void check_reader(void *context) {
    struct connection *connection = context;
    int in_socket = 0;
    if (!connection->deadline || connection->is_closed ||
        ioctl(connection->fd, SIOCOUTQ, &in_socket) != 0)
        return;
    if (in_socket != connection->tx.in_socket)
        connection_set_timeout(connection, connection->server->options.client_timeout);
    connection->tx.in_socket = in_socket;
    schedule_reader_check(connection);
}

/* Call after sending part of a reply. The client is cut off if it reads nothing for
 * client-timeout. */
void connection_time_reader(struct connection *connection) {
    struct timer *check = &connection->tx.reader_check;
    connection_set_timeout(connection, connection->server->options.client_timeout);
    if (!timer_is_set(check)) {
        *check = (struct timer){.run = check_reader, .context = connection};
        schedule_reader_check(connection);
    }
}

void http_pause_upload(struct http_request *request, bool paused) {
    struct connection *connection = connection_of(request);
    if (connection->stage != STAGE_BODY || paused == connection->tx.upload_paused)
        return;
    connection->tx.upload_paused = paused;
    connection_time_upload(connection, 0);
    if (!paused)
        connection_set_io(connection, IO_LIBRARY);
}

void connection_flush_soon(struct connection *connection) {
    loop_defer(connection->server->loop, &connection->flush);
}

/* Drops the part of the reply's body that has been sent. */
void connection_consume_body(struct connection *connection, size_t size) {
    struct transaction *tx = &connection->tx;
    tx->out_sent += size;
    if (tx->out_sent == tx->out.size) {
        buf_free(&tx->out);
        tx->out_sent = 0;
    } else if (tx->out_sent > tx->out.size / 2 && !has_reply_ended(tx)) {
        buf_drop(&tx->out, tx->out_sent);
        tx->out_sent = 0;
    }
}

/* Everything written has been sent, so the client is now waiting for us and is not timed. */
void connection_report_drained(struct connection *connection) {
    connection_set_timeout(connection, 0);
    connection->server->events->drained(&connection->tx.request);
}

void connection_finish_request(struct connection *connection, bool client_left) {
    struct transaction *tx = &connection->tx;
    if (connection->stage == STAGE_BODY || connection->stage == STAGE_REPLY)
        connection->server->events->finish(&tx->request, client_left);
    task_cancel(&connection->flush);
    timer_cancel(connection->server->loop, &tx->reader_check);
    headers_free(&tx->request.headers);
    headers_free(&tx->request.reply_headers);
    buf_free(&tx->out);
    buf_free(&tx->raw);
    *tx = (struct transaction){0};
}

bool connection_has_unread_bytes(const struct connection *connection) {
    int unread = 0;
    return ioctl(connection->fd, FIONREAD, &unread) == 0 && unread > 0;
}

/* Connecting to AF_UNSPEC sends a TCP reset; libmicrohttpd would close normally. */
static void reset(struct connection *connection) {
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    (void)!connect(connection->fd, &nowhere, sizeof nowhere);
}

/* In HTTP/1.0, a reply of unknown length ends by closing the connection, so only a reset tells the
 * client that the reply was cut short. */
void connection_reset_if_unframed(struct connection *connection) {
    const struct transaction *tx = &connection->tx;
    if (tx->queued && !tx->is_chunkable && tx->reply_length < 0)
        reset(connection);
}

void connection_abort(struct connection *connection) {
    connection->is_closed = true;
    /* A client that is blocked in sending would not notice a normal close for a minute. */
    if (connection_has_unread_bytes(connection))
        reset(connection);
    else
        connection_reset_if_unframed(connection);
    shutdown(connection->fd, SHUT_RDWR);
    connection_set_io(connection, IO_LIBRARY);
    list_remove(&connection->link);
}

static void on_event(void *context, int fd, uint32_t events) {
    struct connection *connection = context;
    if (!(events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR))) {
        connection_flush_soon(connection);
        return;
    }
    /* The client has closed the connection. A half-close looks the same, so a client that closed
     * only its sending side is also treated as having left. */
    connection->is_closed = true;
    loop_unwatch(connection->server->loop, fd);
    connection_set_timeout(connection, CLOSE_GRACE);
    connection_set_io(connection, IO_LIBRARY);
}

void connection_await_writable(struct connection *connection, bool awaited) {
    if (!connection->is_closed)
        loop_watch(connection->server->loop, connection->fd, EPOLLRDHUP | (awaited ? EPOLLOUT : 0U),
                   on_event, connection);
}
