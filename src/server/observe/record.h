/* One finished request, as the log and the metrics see it. */
#pragma once

#include "bridge/outcome.h"

/* The slices are borrowed, may be empty, and may hold any bytes at any length. */
struct request_record {
    struct slice method;
    struct slice path;  /* any query is left out of the log */
    struct slice model; /* as the client named it */
    int status;         /* 0 if no status was sent, which is logged as 499 */
    bool is_chat;       /* a POST for a Chat completion */
    bool stream;
    bool client_left;
    struct slice request_id;
    struct slice upstream_request_id;
    struct slice traceparent;
    uint64_t bytes_in;
    uint64_t bytes_out;
    int64_t started_at; /* clock_now() readings */
    int64_t ended_at;
    const struct outcome *outcome; /* never NULL */
};

/* nginx's status for a client that left before it had an answer. */
enum { STATUS_CLIENT_LEFT = 499 };

static inline int record_status(const struct request_record *record) {
    return record->status ? record->status : STATUS_CLIENT_LEFT;
}

/* The side of a migration that a request is on. The old side is a rule's `chat` share. The new side
 * is every other Chat request, even one that took the Chat endpoint as a last resort. */
enum side { SIDE_NONE, SIDE_OLD, SIDE_NEW };

static inline enum side record_side(const struct request_record *record) {
    const struct outcome *outcome = record->outcome;
    if (outcome->route != ROUTE_RESPONSES && outcome->route != ROUTE_CHAT)
        return SIDE_NONE;
    return outcome->chat_cause == CHAT_CAUSE_RULE ? SIDE_OLD : SIDE_NEW;
}

static inline const char *side_name(enum side side) {
    return (const char *const[]){"", "old", "new"}[side];
}
