/* A reply on its way from the application to the client. What is written waits for the end of the
 * loop's turn, so a reply that is whole by then leaves in one piece, with its length. */
#include <errno.h>

#include "base/alloc.h"
#include "server/http/connection.h"

/* Up to here a whole reply is handed over at once; a longer one by the block, to time the reader.
 */
enum { BLOCK_SIZE = 64 * 1024 };

static void flush_soon(struct connection *connection) {
    loop_defer(connection->server->loop, &connection->flush);
}

void http_respond(struct http_call *call, int status, int64_t length) {
    call->status = status;
    connection_of(call)->request.reply_length = length;
    flush_soon(connection_of(call));
}

size_t http_write(struct http_call *call, struct slice bytes) {
    struct request *request = &connection_of(call)->request;
    buf_add(&request->out, bytes);
    call->bytes_out += bytes.size;
    flush_soon(connection_of(call));
    return request->out.size - request->out_sent + request->framed.size;
}

void http_end(struct http_call *call, bool whole) {
    struct request *request = &connection_of(call)->request;
    request->ended = true;
    request->broken = !whole;
    http_pause_upload(call, false);
    flush_soon(connection_of(call));
}

static struct slice unsent(const struct request *request) {
    return slice_skip(buf_slice(&request->out), request->out_sent);
}

static void note_sent(struct request *request, size_t size) {
    request->out_sent += size;
    if (request->out_sent == request->out.size) {
        buf_free(&request->out);
        request->out_sent = 0;
    } else if (request->out_sent > request->out.size / 2 && !request->ended) {
        buf_drop(&request->out, request->out_sent);
        request->out_sent = 0;
    }
}

/* The client has taken all, so now it is the one that waits. */
static void note_drained(struct connection *connection) {
    connection_allow(connection, 0);
    connection->server->events->drained(&connection->request.call);
}

static ssize_t read_block(void *context, uint64_t position, char *out, size_t room) {
    (void)position;
    struct connection *connection = context;
    struct request *request = &connection->request;
    struct slice block = slice_head(unsent(request), room);
    if (request->framed.size) /* it was resumed in the middle of a chunk, so the client has gone */
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (block.size) {
        memcpy(out, block.data, block.size);
        note_sent(request, block.size);
        connection_allow(connection, connection->server->options.client_timeout);
        return (ssize_t)block.size;
    }
    if (request->ended && !request->broken && request->reply_length < 0)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (request->ended || connection->gone) {
        connection_mark_cut(connection);
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    connection_suspend(connection);
    request->writes_direct =
        request->reply_length < 0 && request->is_chunkable && !connection->server->options.tls_cert;
    note_drained(connection);
    return 0;
}

/* libmicrohttpd would drop the connection if they did not fit, so the longest ones yield. */
static void add_headers(const struct request *request, struct MHD_Response *response) {
    enum { ALWAYS_FITS = 256 };
    size_t short_ones = 0;
    HEADERS_EACH(header, &request->call.reply_headers)
        short_ones +=
            header.value.size <= ALWAYS_FITS ? header.name.size + header.value.size + 4 : 0;
    size_t room = request->header_room;
    HEADERS_EACH(header, &request->call.reply_headers) {
        size_t size = header.name.size + header.value.size + 4;
        bool is_short = header.value.size <= ALWAYS_FITS;
        short_ones -= is_short ? size : 0;
        if (size + (is_short ? 0 : short_ones) > room)
            continue;
        room -= size;
        MHD_add_response_header(response, header.name.data, header.value.data);
    }
}

enum MHD_Result outgoing_queue(struct connection *connection) {
    struct request *request = &connection->request;
    struct http_call *call = &request->call;
    bool is_whole = request->ended && !request->broken && !slice_is(call->method, "HEAD");
    if (is_whole && call->status != MHD_HTTP_NOT_MODIFIED)
        request->reply_length = (int64_t)request->out.size;
    uint64_t length =
        request->reply_length < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)request->reply_length;
    /* Chunks are put together in the connection's own memory, and need no block. */
    size_t block_size = request->reply_length >= 0 ? BLOCK_SIZE : request->is_chunkable ? 1 : 4096;
    struct MHD_Response *response = alloc_checked(
        is_whole && request->out.size <= BLOCK_SIZE
            ? MHD_create_response_from_buffer(request->out.size, request->out.data,
                                              MHD_RESPMEM_PERSISTENT)
            : MHD_create_response_from_callback(length, block_size, read_block, connection, NULL));
    add_headers(request, response);
    headers_free(&call->reply_headers);
    if (connection->server->draining ||
        loop_now(connection->server->loop) < connection->server->crowded_until)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    request->queued = true;
    task_cancel(&connection->flush);
    connection_allow(connection, connection->server->options.client_timeout);
    enum MHD_Result result = MHD_queue_response(connection->mhd, (unsigned)call->status, response);
    MHD_destroy_response(response);
    return result;
}

/* Sends a chunk while the connection stays suspended. Going through libmicrohttpd would cost a
 * stream three more system calls an event, and a walk over every other suspended connection. */
static void write_direct(struct connection *connection) {
    struct request *request = &connection->request;
    struct buf *framed = &request->framed;
    struct slice body = unsent(request);
    if (framed->size == 0 && body.size) {
        char size[20];
        char *digits = size + sizeof size;
        for (size_t rest = body.size; rest; rest >>= 4)
            *--digits = "0123456789abcdef"[rest & 15];
        buf_reserve(framed, sizeof size + body.size);
        buf_add(framed, (struct slice){digits, (size_t)(size + sizeof size - digits)});
        buf_add_text(framed, "\r\n");
        buf_add(framed, body);
        buf_add_text(framed, "\r\n");
        note_sent(request, body.size);
    }
    ssize_t sent =
        framed->size ? send(connection->fd, framed->data, framed->size, MSG_NOSIGNAL) : 0;
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        connection_break(connection);
        return;
    }
    buf_drop(framed, sent > 0 ? (size_t)sent : 0);
    connection_await_writable(connection, framed->size > 0);
    if (framed->size) {
        if (sent > 0 || !connection->deadline)
            connection_allow(connection, connection->server->options.client_timeout);
        return;
    }
    buf_free(framed);
    if (unsent(request).size || request->ended)
        flush_soon(connection);
    else
        note_drained(connection);
}

bool outgoing_can_interrupt(const struct connection *connection) {
    return !connection->server->options.tls_cert && !connection->request.queued &&
           (connection->stage == STAGE_HEADERS || connection->stage == STAGE_BODY);
}

void outgoing_interrupt(struct connection *connection, int status, struct slice body) {
    struct buf text = {0};
    buf_printf(&text, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %zu\r\n", status,
               MHD_get_reason_phrase_for((unsigned)status), body.size);
    HEADERS_EACH(header, &connection->request.call.reply_headers)
        buf_printf(&text, "%s: %s\r\n", header.name.data, header.value.data);
    buf_add_text(&text, "\r\n");
    buf_add(&text, body);
    send(connection->fd, text.data, text.size, MSG_NOSIGNAL);
    buf_free(&text);
    /* Closing with bytes unread would reset the connection, and the reply with it. */
    shutdown(connection->fd, SHUT_WR);
    connection_finish_request(connection, false);
    connection_enter(connection, STAGE_LINGERING);
}

void outgoing_flush(void *context) {
    struct connection *connection = context;
    struct request *request = &connection->request;
    if (connection->stage == STAGE_BODY) {
        if (request->ended && !request->broken && outgoing_can_interrupt(connection) &&
            request->out.size <= BLOCK_SIZE)
            outgoing_interrupt(connection, request->call.status, buf_slice(&request->out));
        else if (!connection->deadline) /* the upload is paused */
            connection_allow(connection, connection->server->options.client_timeout);
    } else if (request->writes_direct && (!request->ended || request->framed.size)) {
        write_direct(connection);
    } else {
        connection_resume(connection);
    }
}
