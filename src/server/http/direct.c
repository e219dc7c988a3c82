/* Writing straight to a plain socket, past libmicrohttpd. That has two uses:
 *
 * - Chunks of a stream. Resuming a connection for each event costs a system call and a walk over
 *   every other suspended connection, which takes up to a fifth more CPU with thousands of streams.
 * - Answering a request that is still arriving, which libmicrohttpd cannot do. */
#include <errno.h>

#include "server/http/connection.h"

/* The largest chunk, in bytes. A chunk's unsent remainder is moved after each partial send, so an
 * unbounded chunk would cost quadratic time. */
enum { MAX_CHUNK = 128 * 1024 };

static void frame_chunk(struct buf *out, struct slice body) {
    char size[20];
    char *digits = size + sizeof size;
    for (size_t rest = body.size; rest; rest >>= 4)
        *--digits = "0123456789abcdef"[rest & 15];
    buf_reserve(out, sizeof size + body.size);
    buf_add(out, (struct slice){digits, (size_t)(size + sizeof size - digits)});
    buf_add_text(out, "\r\n");
    buf_add(out, body);
    buf_add_text(out, "\r\n");
}

/* Returns whether the socket accepted all of `tx.raw`. If not, a flush runs when the socket is
 * writable again. */
static bool send_raw(struct connection *connection) {
    struct buf *raw = &connection->tx.raw;
    ssize_t sent = raw->size ? send(connection->fd, raw->data, raw->size, MSG_NOSIGNAL) : 0;
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        connection_abort(connection);
        return false;
    }
    buf_drop(raw, sent > 0 ? (size_t)sent : 0);
    connection_await_writable(connection, raw->size > 0);
    if (raw->size == 0)
        buf_free(raw);
    else if (sent > 0 || !connection->deadline)
        connection_time_reader(connection);
    return raw->size == 0;
}

/* Sends more of an early reply, or the next chunk of a stream. */
void direct_flush(struct connection *connection) {
    struct transaction *tx = &connection->tx;
    struct slice body = slice_head(unsent_body(tx), MAX_CHUNK);
    if (tx->raw.size == 0 && body.size) {
        frame_chunk(&tx->raw, body);
        connection_consume_body(connection, body.size);
    }
    if (!send_raw(connection))
        return;
    if (connection->stage == STAGE_LINGERING) {
        /* Only half-close. A full close with bytes unread sends a reset, which loses the reply. */
        shutdown(connection->fd, SHUT_WR);
        connection_restart_timeout(connection);
        connection_set_io(connection, IO_LIBRARY);
    } else if (unsent_body(tx).size || has_reply_ended(tx)) {
        connection_flush_soon(connection);
    } else {
        connection_report_drained(connection);
    }
}

bool direct_can_interrupt(const struct connection *connection) {
    return !connection->server->options.tls_cert && !connection->tx.queued &&
           (connection->stage == STAGE_HEADERS || connection->stage == STAGE_BODY);
}

/* Sends a reply before the whole request has arrived, and finishes the request. The connection is
 * not reused. */
void direct_interrupt(struct connection *connection, int status, struct slice body) {
    struct buf text = {0};
    buf_printf(&text, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %zu\r\n", status,
               MHD_get_reason_phrase_for((unsigned)status), body.size);
    HEADERS_EACH(header, &connection->tx.request.reply_headers)
        buf_printf(&text, "%s: %s\r\n", header.name.data, header.value.data);
    buf_add_text(&text, "\r\n");
    if (!slice_is(connection->tx.request.method, "HEAD"))
        buf_add(&text, body);
    connection_finish_request(connection, false);
    connection_set_stage(connection, STAGE_LINGERING);
    connection->tx.raw = text;
    direct_flush(connection);
}
