/* Inside store/: one connection to one server. Commands are pipelined behind AUTH and SELECT, and
 * each reply is matched with its command. */
#pragma once

#include "bridge/store/common.h"
#include "bridge/store/resp.h"

struct connection;

/* The sender owns it, and it is in a connection's list until it is answered. */
struct command {
    struct link link;
    struct slice bytes;
    bool follows_asking; /* the next reply is that of the ASKING before it */
};

struct connection_events {
    void (*reply)(struct connection *connection, struct command *command, enum resp_kind kind,
                  struct slice text);
    /* The connection is closed, and `commands` lists those that were not answered. */
    void (*failed)(struct connection *connection, const char *problem);
};

/* Set the first four members and leave the rest zero. */
struct connection {
    struct store *store;
    struct loop *loop;
    const struct connection_events *events;
    void *context;

    struct redis_address address; /* empty while it is closed */
    struct link commands;
    struct tcp_stream *stream;
    struct resp_reader reader;
    size_t greeting_replies; /* that are still to come */
};

static inline bool connection_is_open(const struct connection *connection) {
    return *connection->address.authority;
}

/* Commands may be sent at once. Any earlier connection must have none that are unanswered. */
void connection_open(struct connection *connection, const struct redis_address *address);

/* Sends the bytes of commands that connection_await() has been given, in the same order. */
void connection_send(struct connection *connection, struct slice bytes);
void connection_await(struct connection *connection, struct command *command);

/* No event follows. Both are harmless if the connection is closed. */
void connection_close(struct connection *connection);
void connection_free(struct connection *connection);

/* Describes an error reply for the log. Only its first word, the code, is quoted, since the rest
 * may hold the password. */
enum { MAX_PROBLEM = 96 };
void describe_refusal(char problem[static MAX_PROBLEM], const char *refused, struct slice error);
