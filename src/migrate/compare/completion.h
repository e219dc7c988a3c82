/* Reads a Chat reply as a client does, and gives one chat.completion object, also for a stream.
 * Members that it does not know are kept. No I/O. */
#pragma once

#include "base/vec.h"
#include "translate/sse.h"
#include "json/api_error.h"
#include "json/json.h"

/* A JSON value, as far as the chunks have given it. */
struct joined_value {
    enum json_kind kind; /* JSON_MISSING if `text` is a whole value, which the next replaces */
    struct buf name;     /* in its object */
    int64_t index;       /* in its array */
    struct buf text;     /* a string's escaped text, or an array's elements that have no index */
    VEC(struct joined_value) children;
};

/* Set the first two members, and leave the rest zero. */
struct completion {
    int status;            /* HTTP */
    struct budget *memory; /* for parsing a chunk; may be NULL */
    enum body_form form;
    struct sse_reader events;
    struct buf body; /* of a reply that is not a stream */
    struct joined_value root;
    size_t joined_size;
    bool saw_done;
    struct api_error error; /* that the reply holds */
};

/* More of the body; it may end anywhere. Returns false if a chunk was too large to parse. */
bool completion_feed(struct completion *completion, struct slice bytes);

/* Whether the chunks so far hold any text, refusal, reasoning or call. */
bool completion_has_output(const struct completion *completion);

/* The memory that it holds. */
size_t completion_size(const struct completion *completion);

/* Call once. `whole` tells whether the HTTP body came to its end. Returns true with the text in
 * `body`, which for a reply that was not streamed is still unchecked. Returns false if the reply
 * was cut off, or is an error, which is then in `error`. */
bool completion_end(struct completion *completion, bool whole);

void completion_free(struct completion *completion);
