/* RESP, the protocol of Valkey and Redis. Wraps hiredis, and limits the size and kind of
 * replies. */
#pragma once

#include "base/buf.h"

/* Appends a command, given as its words: resp_add(&out, S("GET"), name). */
#define resp_add(out, ...)                                                                         \
    resp_add_words(out, (const struct slice[]){__VA_ARGS__},                                       \
                   sizeof((const struct slice[]){__VA_ARGS__}) / sizeof(struct slice))

void resp_add_words(struct buf *out, const struct slice *words, size_t count);

/* Set `max_reply` and leave the rest zero. */
struct resp_reader {
    size_t max_reply; /* in bytes */
    struct redisReader *hiredis;
    struct redisReply *reply; /* the reply that resp_next() last returned */
    bool is_inside_reply;
};

enum resp_kind {
    RESP_INCOMPLETE, /* more bytes are needed */
    RESP_INVALID,    /* not RESP, too large, or an array; only resp_reader_reset() may follow */
    RESP_STRING,
    RESP_ERROR,
    RESP_OTHER, /* a status, an integer or null */
};

void resp_feed(struct resp_reader *reader, struct slice bytes);

/* Takes the next reply. For a string or an error, `*text` is its contents, valid until the next
 * call. */
enum resp_kind resp_next(struct resp_reader *reader, struct slice *text);

/* Frees all that the reader holds, and leaves it ready for a new connection. */
void resp_reader_reset(struct resp_reader *reader);
