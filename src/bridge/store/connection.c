#include "bridge/store/connection.h"

#include <stdio.h>

#include "bridge/store/entry.h"
#include "upstream/tcp_stream.h"

enum { MAX_ERROR_CODE = 16 };

void describe_refusal(char problem[static MAX_PROBLEM], const char *refused, struct slice error) {
    struct slice code = slice_head(slice_take_until(&error, ' '), MAX_ERROR_CODE);
    snprintf(problem, MAX_PROBLEM, "it refused %s with %.*s", refused, SLICE_ARGS(code));
}

void connection_close(struct store_connection *connection) {
    *connection->address.authority = '\0';
    if (connection->stream)
        tcp_stream_close(connection->stream);
    resp_reader_reset(&connection->reader);
}

static void fail(void *context, const char *problem) {
    struct store_connection *connection = context;
    connection_close(connection);
    connection->events->failed(connection, problem);
}

static void take_greeting_reply(struct store_connection *connection, enum resp_kind kind,
                                struct slice text) {
    char problem[MAX_PROBLEM];
    connection->greeting_replies--;
    if (kind != RESP_ERROR)
        return;
    describe_refusal(problem, "the user, password or database", text);
    fail(connection, problem);
}

static void take_reply(struct store_connection *connection, enum resp_kind kind,
                       struct slice text) {
    if (kind == RESP_INVALID ||
        (!connection->greeting_replies && list_is_empty(&connection->commands))) {
        fail(connection, "its reply is too large, or not that of Valkey or Redis");
        return;
    }
    if (connection->greeting_replies) {
        take_greeting_reply(connection, kind, text);
        return;
    }
    struct store_command *command = OWNER_OF(connection->commands.next, struct store_command, link);
    if (command->follows_asking) {
        command->follows_asking = false;
        return;
    }
    list_remove(&command->link);
    connection->events->reply(connection, command, kind, text);
}

static void on_data(void *context, struct slice bytes) {
    struct store_connection *connection = context;
    struct slice text = {0};
    enum resp_kind kind;
    resp_feed(&connection->reader, bytes);
    while (connection_is_open(connection) &&
           (kind = resp_next(&connection->reader, &text)) != RESP_INCOMPLETE)
        take_reply(connection, kind, text);
}

void connection_open(struct store_connection *connection, const struct redis_address *address) {
    static const struct tcp_events events = {on_data, fail};
    const struct store_options *options = &connection->store->options;
    connection_close(connection);
    if (!connection->stream) {
        struct tcp_options tcp = {options->url.authority, options->url.uses_tls, options->ca_file};
        connection->stream = tcp_stream_new(connection->loop, &tcp, &events, connection);
        /* Allows for RESP's framing. */
        connection->reader.max_reply = STORE_MAX_VALUE + 2 * ENTRY_OVERHEAD;
    }
    connection->address = *address;
    list_init(&connection->commands);
    tcp_stream_open(connection->stream, address->authority);
    struct buf greeting = {0};
    connection->greeting_replies = store_add_greeting(connection->store, &greeting);
    connection_send(connection, buf_slice(&greeting));
    buf_free(&greeting);
}

void connection_await(struct store_connection *connection, struct store_command *command) {
    list_append(&connection->commands, &command->link);
}

void connection_send(struct store_connection *connection, struct slice bytes) {
    tcp_stream_write(connection->stream, bytes);
}

void connection_free(struct store_connection *connection) {
    connection_close(connection);
    if (connection->stream)
        tcp_stream_free(connection->stream);
}
