/* Passes replies from the application to the client. Written bytes wait until the end of the loop's
 * iteration, so a reply that is complete by then is sent in one piece, with a Content-Length. */
#include <assert.h>

#include "base/alloc.h"
#include "server/http/connection.h"

/* A complete reply up to this size is given to libmicrohttpd at once. A longer one goes block by
 * block, so that we notice a client that stops reading. */
enum { BLOCK_SIZE = 64 * 1024 };

/* The only place where the reply's progress changes. */
static void set_progress(struct connection *connection, enum reply_progress progress) {
    assert(connection->tx.reply == (progress == REPLY_OPEN ? REPLY_NONE : REPLY_OPEN));
    connection->tx.reply = progress;
    connection_flush_soon(connection);
}

void http_respond(struct http_request *request, int status, int64_t length) {
    request->status = status;
    connection_of(request)->tx.reply_length = length;
    set_progress(connection_of(request), REPLY_OPEN);
}

size_t http_write(struct http_request *request, struct slice bytes) {
    struct transaction *tx = &connection_of(request)->tx;
    buf_add(&tx->out, bytes);
    request->bytes_out += bytes.size;
    connection_flush_soon(connection_of(request));
    return tx->out.size - tx->out_sent + tx->raw.size;
}

void http_end(struct http_request *request, bool whole) {
    set_progress(connection_of(request), whole ? REPLY_WHOLE : REPLY_CUT);
    http_pause_upload(request, false);
}

static ssize_t read_block(void *context, uint64_t position, char *out, size_t room) {
    (void)position;
    struct connection *connection = context;
    struct transaction *tx = &connection->tx;
    struct slice block = slice_head(unsent_body(tx), room);
    if (tx->raw.size) /* resumed in the middle of a chunk, which means that the client has left */
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (block.size) {
        memcpy(out, block.data, block.size);
        connection_consume_body(connection, block.size);
        connection_time_reader(connection);
        return (ssize_t)block.size;
    }
    if (tx->reply == REPLY_WHOLE && tx->reply_length < 0)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (has_reply_ended(tx) || connection->is_closed) {
        connection_reset_if_unframed(connection);
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    bool sends_plain_chunks =
        tx->reply_length < 0 && tx->is_chunkable && !connection->server->options.tls_cert;
    connection_set_io(connection, sends_plain_chunks ? IO_DIRECT : IO_SUSPENDED);
    connection_report_drained(connection);
    return 0;
}

/* libmicrohttpd drops the connection if the reply's headers do not fit in its memory pool. So a
 * long header is left out if it would leave no room for the short headers. */
static void add_headers(const struct transaction *tx, struct MHD_Response *response) {
    enum { ALWAYS_FITS = 256 };
    size_t short_bytes_left = 0;
    HEADERS_EACH(header, &tx->request.reply_headers)
        short_bytes_left +=
            header.value.size <= ALWAYS_FITS ? header.name.size + header.value.size + 4 : 0;
    size_t room = tx->header_room;
    HEADERS_EACH(header, &tx->request.reply_headers) {
        size_t size = header.name.size + header.value.size + 4;
        bool is_short = header.value.size <= ALWAYS_FITS;
        short_bytes_left -= is_short ? size : 0;
        if (size + (is_short ? 0 : short_bytes_left) > room)
            continue;
        room -= size;
        MHD_add_response_header(response, header.name.data, header.value.data);
    }
}

enum MHD_Result outgoing_queue(struct connection *connection) {
    struct transaction *tx = &connection->tx;
    struct http_request *request = &tx->request;
    bool is_head = slice_is(request->method, "HEAD");
    bool is_whole = tx->reply == REPLY_WHOLE && !is_head;
    if (is_whole || request->status == MHD_HTTP_NO_CONTENT ||
        request->status == MHD_HTTP_NOT_MODIFIED)
        tx->reply_length = (int64_t)tx->out.size;
    uint64_t length = tx->reply_length < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)tx->reply_length;
    /* libmicrohttpd builds chunks in its own pool, so a chunked reply needs only a 1-byte block. */
    size_t block_size = tx->reply_length >= 0 ? BLOCK_SIZE : tx->is_chunkable ? 1 : 4096;
    struct MHD_Response *response = alloc_checked(
        is_whole && tx->out.size <= BLOCK_SIZE
            ? MHD_create_response_from_buffer(tx->out.size, tx->out.data, MHD_RESPMEM_PERSISTENT)
            : MHD_create_response_from_callback(length, block_size, read_block, connection, NULL));
    /* libmicrohttpd 0.9.75 sends a final chunk even in reply to HEAD, which the client would take
     * for the start of the next reply. This flag turns chunking off, and closes the connection. */
    if (is_head && tx->reply_length < 0)
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    add_headers(tx, response);
    headers_free(&request->reply_headers);
    if (connection->server->draining ||
        loop_now(connection->server->loop) < connection->server->no_keep_alive_until)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    tx->queued = true;
    task_cancel(&connection->flush);
    connection_set_timeout(connection, connection->server->options.client_timeout);
    enum MHD_Result result =
        MHD_queue_response(connection->mhd, (unsigned)request->status, response);
    MHD_destroy_response(response);
    return result;
}

void outgoing_flush(void *context) {
    struct connection *connection = context;
    struct transaction *tx = &connection->tx;
    if (connection->stage == STAGE_BODY) {
        if (tx->reply == REPLY_WHOLE && direct_can_interrupt(connection) &&
            tx->out.size <= BLOCK_SIZE)
            direct_interrupt(connection, tx->request.status, buf_slice(&tx->out));
        else if (!connection->deadline) /* a paused upload is timed once the reply has begun */
            connection_set_timeout(connection, connection->server->options.client_timeout);
    } else if (tx->raw.size || (connection->io == IO_DIRECT && !has_reply_ended(tx))) {
        direct_flush(connection);
    } else {
        connection_set_io(connection, IO_LIBRARY);
    }
}
