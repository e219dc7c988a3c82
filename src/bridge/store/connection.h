/* Private to store/: one connection to one server. Commands are pipelined behind AUTH and SELECT,
 * and each reply is matched with its command. */
#pragma once

#include "bridge/store/common.h"
#include "bridge/store/resp.h"

struct store_connection;

/* The sender owns a command, which stays in a connection's list until it is answered. */
struct store_command {
    struct link link;
    struct slice bytes;
    bool follows_asking; /* ASKING was sent first, and its reply must be skipped */
};

struct connection_events {
    void (*reply)(struct store_connection *connection, struct store_command *command,
                  enum resp_kind kind, struct slice text);
    /* The connection has been closed. Its `commands` lists the unanswered commands. */
    void (*failed)(struct store_connection *connection, const char *problem);
};

/* Set the first four members and leave the rest zero. */
struct store_connection {
    struct store *store;
    struct loop *loop;
    const struct connection_events *events;
    void *context;

    struct redis_address address; /* empty while the connection is closed */
    struct link commands;
    struct tcp_stream *stream;
    struct resp_reader reader;
    size_t greeting_replies; /* replies to AUTH and SELECT that are still to come */
};

static inline bool connection_is_open(const struct store_connection *connection) {
    return *connection->address.authority;
}

/* Commands may be sent straight away. If the connection is already open, it must have no unanswered
 * commands. */
void connection_open(struct store_connection *connection, const struct redis_address *address);

/* To send commands, queue each for its reply with connection_await(), and pass their bytes to
 * connection_send() in the same order. */
void connection_send(struct store_connection *connection, struct slice bytes);
void connection_await(struct store_connection *connection, struct store_command *command);

/* No event follows. Both are harmless if the connection is closed. */
void connection_close(struct store_connection *connection);
void connection_free(struct store_connection *connection);

/* Describes an error reply for the log. Only its first word, the code, is quoted, since the rest
 * may hold the password. */
enum { MAX_PROBLEM = 96 };
void describe_refusal(char problem[static MAX_PROBLEM], const char *refused, struct slice error);
