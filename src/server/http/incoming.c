/* A request on its way from libmicrohttpd to the application. */
#include "base/alloc.h"
#include "base/clock.h"
#include "server/http/connection.h"

enum {
    /* A refused request with no more body than this is read to its end, to keep the connection. */
    WORTH_DISCARDING = 64 * 1024,
    MIN_BYTES_A_SECOND = 1024,
    MIN_REPLY_HEADER_ROOM = 3 * 1024,
};

void *incoming_target(void *context, const char *target, struct MHD_Connection *mhd) {
    (void)context;
    struct connection *connection =
        MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (connection->stage == STAGE_IDLE) {
        buf_set(&connection->target, slice_of(target));
        connection->request.call.started_at = loop_now(connection->server->loop);
        connection_enter(connection, STAGE_HEADERS);
    }
    return connection;
}

struct header_walk {
    struct http_call *call;
    int lengths;
    int encodings;
    int hosts;
};

/* libmicrohttpd lets through framing that another server could read differently. */
static enum MHD_Result take_header(void *context, enum MHD_ValueKind kind, const char *key,
                                   size_t key_size, const char *text, size_t text_size) {
    (void)kind;
    struct header_walk *walk = context;
    struct http_call *call = walk->call;
    struct slice name = {key, key_size};
    struct slice value = {text, text_size};
    uint64_t length = 0;
    while (value.size && (value.data[value.size - 1] == ' ' || value.data[value.size - 1] == '\t'))
        value.size--;
    if ((uintptr_t)key > (uintptr_t)text) {
        /* Version 0.9.75 glues a continuation to a copy of the name, further on in its buffer. */
        call->fault = "a header is folded over two lines";
    } else if (!headers_add(&call->headers, name, value)) {
        call->fault = "a header has a malformed name, or a control character in its value";
    } else if (slice_is_nocase(name, "content-length")) {
        walk->lengths++;
        if (!slice_to_uint(value, &length) || length > INT64_MAX)
            call->fault = "Content-Length is not a number";
        call->length = (int64_t)(length & INT64_MAX);
    } else if (slice_is_nocase(name, "transfer-encoding")) {
        walk->encodings++;
        call->length = -1;
        if (!slice_is_nocase((struct slice){text, text_size}, "chunked"))
            call->fault = "the only Transfer-Encoding that is understood is chunked";
    } else {
        walk->hosts += slice_is_nocase(name, "host");
    }
    return MHD_YES;
}

/* What libmicrohttpd has left: it keeps the head, an entry for each value, and cookies twice. */
static size_t room_left(struct connection *connection) {
    enum { ENTRY_SIZE = 64, FOR_ITSELF = 1024 };
    enum MHD_ValueKind kinds = MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND;
    size_t used =
        MHD_get_connection_info(connection->mhd, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
            ->header_size +
        (size_t)MHD_get_connection_values(connection->mhd, kinds, NULL, NULL) * ENTRY_SIZE +
        headers_get(&connection->request.call.headers, "cookie").size + FOR_ITSELF;
    return CONNECTION_MEMORY - MIN(used, CONNECTION_MEMORY - FOR_ITSELF / 2);
}

static void read_head(struct connection *connection, const char *method, const char *version) {
    struct request *request = &connection->request;
    struct http_call *call = &request->call;
    struct header_walk walk = {.call = call};
    call->method = slice_of(method);
    call->target = buf_slice(&connection->target);
    request->is_chunkable = strcmp(version, MHD_HTTP_VERSION_1_0) != 0;
    MHD_get_connection_values_n(connection->mhd, MHD_HEADER_KIND, take_header, &walk);
    request->header_room = room_left(connection);
    call->headers_too_large = request->header_room < MIN_REPLY_HEADER_ROOM;
    if (walk.lengths + walk.encodings > 1 || (walk.encodings && !request->is_chunkable))
        call->fault = "Content-Length and Transfer-Encoding leave the body's length in doubt";
    else if (walk.hosts > 1)
        call->fault = "Host is given twice";
    else if (!header_is_valid(call->method, S("")))
        call->fault = "the method is malformed";
}

static enum MHD_Result begin(struct connection *connection, const char *method,
                             const char *version) {
    struct request *request = &connection->request;
    struct http_call *call = &request->call;
    struct http_server *server = connection->server;
    read_head(connection, method, version);
    request->begun = true;
    request->upload_credit = server->options.client_timeout;
    connection_enter(connection, STAGE_BODY);
    server->events->begin(server->context, call);
    if (!request->ended)
        return MHD_YES;
    if (call->headers_too_large) { /* perhaps even for this refusal's */
        outgoing_flush(connection);
        return MHD_YES;
    }
    if (call->fault || headers_get(&call->headers, "expect").size)
        return outgoing_queue(connection); /* no body is read, and the connection closes */
    if (call->length >= 0 && call->length <= WORTH_DISCARDING)
        task_cancel(&connection->flush); /* which would interrupt it */
    return MHD_YES;
}

/* Waiting uses a body's time up and bytes earn it back, to at most the client timeout. */
static void time_upload(struct connection *connection, size_t bytes) {
    struct request *request = &connection->request;
    if (connection->deadline)
        request->upload_credit = connection->deadline - loop_now(connection->server->loop);
    if (!request->ended)
        request->upload_credit += (int64_t)bytes * SECOND / MIN_BYTES_A_SECOND;
    request->upload_credit =
        MIN(request->upload_credit, connection->server->options.client_timeout);
    /* Once a reply waits for the upload, a pause may be waiting for that reply. */
    bool is_timed = !request->upload_paused || request->call.status;
    connection_allow(connection, is_timed ? MAX(request->upload_credit, 1) : 0);
}

static enum MHD_Result take_body(struct connection *connection, struct slice bytes) {
    struct request *request = &connection->request;
    request->call.bytes_in += bytes.size;
    if (!request->ended)
        connection->server->events->data(&request->call, bytes);
    time_upload(connection, bytes.size);
    if (request->upload_paused && connection->gone)
        return MHD_NO;
    if (request->upload_paused)
        connection_suspend(connection);
    return MHD_YES;
}

static enum MHD_Result await_reply(struct connection *connection) {
    struct request *request = &connection->request;
    if (connection->stage == STAGE_BODY) {
        connection_enter(connection, STAGE_REPLY);
        if (!request->ended && !connection->gone)
            connection->server->events->complete(&request->call);
    }
    if (request->ended || (request->call.status && !connection->gone))
        return outgoing_queue(connection);
    if (connection->gone)
        return MHD_NO;
    connection_suspend(connection);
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
        return body.size ? MHD_YES : MHD_NO;
    if (connection->stage == STAGE_HEADERS)
        return begin(connection, method, version);
    return body.size ? take_body(connection, body) : await_reply(connection);
}

void incoming_done(void *context, struct MHD_Connection *mhd, void **request_context,
                   enum MHD_RequestTerminationCode code) {
    (void)context, (void)mhd;
    struct connection *connection = *request_context;
    if (!connection || connection->stage == STAGE_LINGERING)
        return;
    connection_finish_request(connection, code != MHD_REQUEST_TERMINATED_COMPLETED_OK &&
                                              !connection->request.broken);
    connection->has_served = true;
    buf_free(&connection->target);
    connection_enter(connection, STAGE_IDLE);
}

void http_pause_upload(struct http_call *call, bool paused) {
    struct connection *connection = connection_of(call);
    if (connection->stage != STAGE_BODY || paused == connection->request.upload_paused)
        return;
    connection->request.upload_paused = paused;
    time_upload(connection, 0);
    if (!paused)
        connection_resume(connection);
}
