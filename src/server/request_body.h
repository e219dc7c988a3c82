/* Collects a request's body in memory, within the limits, and parses it. */
#pragma once

#include "base/budget.h"
#include "base/thread.h"
#include "translate/chat_request.h"

/* Set the first three members, and leave the rest zero. */
struct request_body {
    struct claim *memory; /* a share of max-buffered; grown here, and shrunk by the caller */
    size_t max_size;
    bool is_translated;
    struct buf bytes;
    struct claim reserved; /* the address space reserved for bytes that have not arrived yet */
    struct chat_request request;
    struct api_error error; /* set when a function returns false, or by parsing */
    int64_t parsing_time;
    struct offload offload;
};

/* `length` is negative if it is not known. */
bool request_body_begin(struct request_body *body, int64_t length, struct slice content_encoding);
bool request_body_add(struct request_body *body, struct slice bytes);

/* Parses the body, and calls `done(body)`, at once or later from the loop, when `request` or
 * `error` is set. */
void request_body_parse(struct request_body *body, struct loop *loop, loop_callback *done);

/* The memory that the body holds, before or after parsing. */
size_t request_body_size(const struct request_body *body);

/* Must not be called while `offload` is running. */
void request_body_free(struct request_body *body);
