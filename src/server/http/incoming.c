/* Passes requests from libmicrohttpd to the application. */
#include "base/alloc.h"
#include "server/http/connection.h"

enum {
    /* If a request is answered from its headers alone and its body is at most this large, the body
     * is read and discarded, so that the connection can be reused. */
    MAX_DISCARDED_BODY = 64 * 1024,
    MIN_REPLY_HEADER_ROOM = 3 * 1024,
};

void *incoming_target(void *context, const char *target, struct MHD_Connection *mhd) {
    (void)context;
    struct connection *connection =
        MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (connection->stage == STAGE_IDLE) {
        buf_set(&connection->target, slice_of(target));
        connection->tx.request.started_at = loop_now(connection->server->loop);
        connection_set_stage(connection, STAGE_HEADERS);
    }
    return connection;
}

struct header_scan {
    struct http_request *request;
    int lengths;
    int encodings;
    int hosts;
};

/* Copies a header, and checks it: libmicrohttpd accepts framing that another server could read
 * differently, which would allow request smuggling. */
static enum MHD_Result take_header(void *context, enum MHD_ValueKind kind, const char *key,
                                   size_t key_size, const char *text, size_t text_size) {
    (void)kind;
    struct header_scan *scan = context;
    struct http_request *request = scan->request;
    struct slice name = {key, key_size};
    struct slice value = {text, text_size};
    uint64_t length = 0;
    while (value.size && (value.data[value.size - 1] == ' ' || value.data[value.size - 1] == '\t'))
        value.size--;
    if ((uintptr_t)key > (uintptr_t)text) {
        /* A name stored after its value reveals a folded header: libmicrohttpd 0.9.75 appends the
         * continuation line to a new copy of the name. */
        request->malformed = "a header is folded over two lines";
    } else if (!headers_add(&request->headers, name, value)) {
        request->malformed = "a header has a malformed name, or a control character in its value";
    } else if (slice_is_nocase(name, "content-length")) {
        scan->lengths++;
        if (!slice_to_uint(value, &length) || length > INT64_MAX)
            request->malformed = "Content-Length is not a number";
        request->length = (int64_t)(length & INT64_MAX);
    } else if (slice_is_nocase(name, "transfer-encoding")) {
        scan->encodings++;
        request->length = -1;
        if (!slice_is_nocase((struct slice){text, text_size}, "chunked"))
            request->malformed = "the only Transfer-Encoding that is understood is chunked";
    } else {
        scan->hosts += slice_is_nocase(name, "host");
    }
    return MHD_YES;
}

/* How much of CONNECTION_MEMORY is still free. libmicrohttpd stores the request's head, an entry
 * for each header, cookie and query argument, and a second copy of the cookies. */
static size_t room_left(struct connection *connection) {
    enum { ENTRY_SIZE = 64, OVERHEAD = 1024 };
    enum MHD_ValueKind kinds = MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND;
    size_t used =
        MHD_get_connection_info(connection->mhd, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
            ->header_size +
        (size_t)MHD_get_connection_values(connection->mhd, kinds, NULL, NULL) * ENTRY_SIZE +
        headers_get(&connection->tx.request.headers, "cookie").size + OVERHEAD;
    return CONNECTION_MEMORY - MIN(used, CONNECTION_MEMORY - OVERHEAD / 2);
}

static void read_head(struct connection *connection, const char *method, const char *version) {
    struct transaction *tx = &connection->tx;
    struct http_request *request = &tx->request;
    struct header_scan scan = {.request = request};
    request->method = slice_of(method);
    request->target = buf_slice(&connection->target);
    tx->is_chunkable = strcmp(version, MHD_HTTP_VERSION_1_0) != 0;
    MHD_get_connection_values_n(connection->mhd, MHD_HEADER_KIND, take_header, &scan);
    tx->header_room = room_left(connection);
    request->headers_too_large = tx->header_room < MIN_REPLY_HEADER_ROOM;
    if (scan.lengths + scan.encodings > 1 || (scan.encodings && !tx->is_chunkable))
        request->malformed =
            "Content-Length and Transfer-Encoding leave the body's length in doubt";
    else if (scan.hosts > 1)
        request->malformed = "Host is given twice";
    else if (!header_is_valid(request->method, S("")))
        request->malformed = "the method is malformed";
}

static enum MHD_Result begin(struct connection *connection, const char *method,
                             const char *version) {
    struct transaction *tx = &connection->tx;
    struct http_request *request = &tx->request;
    struct http_server *server = connection->server;
    read_head(connection, method, version);
    tx->upload_time_left = server->options.client_timeout;
    connection_set_stage(connection, STAGE_BODY);
    server->events->begin(server->context, request);
    if (!has_reply_ended(tx))
        return MHD_YES;
    if (request->headers_too_large) { /* there may be no room even for the error's headers */
        outgoing_flush(connection);
        return MHD_YES;
    }
    if (request->malformed || headers_get(&request->headers, "expect").size)
        return outgoing_queue(connection); /* no body is read, and the connection closes */
    if (request->length >= 0 && request->length <= MAX_DISCARDED_BODY)
        task_cancel(&connection->flush); /* flushing would answer early and then close */
    return MHD_YES;
}

static enum MHD_Result take_body(struct connection *connection, struct slice bytes) {
    struct transaction *tx = &connection->tx;
    tx->request.bytes_in += bytes.size;
    if (!has_reply_ended(tx))
        connection->server->events->data(&tx->request, bytes);
    connection_time_upload(connection, bytes.size);
    if (tx->upload_paused && connection->is_closed)
        return MHD_NO;
    if (tx->upload_paused)
        connection_set_io(connection, IO_SUSPENDED);
    return MHD_YES;
}

static enum MHD_Result await_reply(struct connection *connection) {
    struct transaction *tx = &connection->tx;
    if (connection->stage == STAGE_BODY) {
        connection_set_stage(connection, STAGE_REPLY);
        if (!has_reply_ended(tx) && !connection->is_closed)
            connection->server->events->complete(&tx->request);
    }
    if (has_reply_ended(tx) || (tx->reply == REPLY_OPEN && !connection->is_closed))
        return outgoing_queue(connection);
    if (connection->is_closed)
        return MHD_NO;
    connection_set_io(connection, IO_SUSPENDED);
    return MHD_YES;
}

/* A request that was answered early has now fully arrived. Closes the connection, unless the answer
 * is still being sent. */
static enum MHD_Result close_when_answered(struct connection *connection) {
    if (connection->tx.raw.size == 0 || connection->is_closed)
        return MHD_NO;
    connection_set_io(connection, IO_SUSPENDED);
    return MHD_YES;
}

enum MHD_Result incoming_step(void *context, struct MHD_Connection *mhd, const char *url,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **request_context) {
    (void)context, (void)mhd, (void)url;
    struct connection *connection = *request_context;
    struct slice body = {bytes, *size};
    *size = 0;
    if (connection->stage == STAGE_LINGERING)
        return body.size ? MHD_YES : close_when_answered(connection);
    if (connection->stage == STAGE_HEADERS)
        return begin(connection, method, version);
    return body.size ? take_body(connection, body) : await_reply(connection);
}

/* When a reply ends with an error, libmicrohttpd shuts the socket down, but does not free the
 * connection until it is the daemon's oldest. However, each MHD_run() checks every connection that
 * has its own timeout. So setting one gets this connection freed promptly. */
static void free_soon(struct connection *connection) {
    MHD_set_connection_option(connection->mhd, MHD_CONNECTION_OPTION_TIMEOUT, 1U);
    loop_defer(connection->server->loop, &connection->daemon->run);
}

void incoming_done(void *context, struct MHD_Connection *mhd, void **request_context,
                   enum MHD_RequestTerminationCode code) {
    (void)context, (void)mhd;
    struct connection *connection = *request_context;
    if (!connection || connection->stage == STAGE_LINGERING)
        return;
    /* If it cannot parse the headers, libmicrohttpd 0.9.75 may call us while already freeing the
     * connection. free_soon() would then put that connection back on a list in the library. */
    if (code != MHD_REQUEST_TERMINATED_COMPLETED_OK && connection->stage != STAGE_HEADERS)
        free_soon(connection);
    connection_finish_request(connection, code != MHD_REQUEST_TERMINATED_COMPLETED_OK &&
                                              connection->tx.reply != REPLY_CUT);
    connection->has_served = true;
    buf_free(&connection->target);
    connection_set_stage(connection, STAGE_IDLE);
}
