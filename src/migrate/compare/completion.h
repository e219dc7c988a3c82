/* Reads a Chat reply as a client does, and produces one chat.completion object, even from a stream.
 * Unknown members are kept. No I/O. */
#pragma once

#include "base/headers.h"
#include "base/vec.h"
#include "translate/sse.h"
#include "json/api_error.h"
#include "json/json.h"

/* A JSON value, merged from the chunks so far. */
struct joined_value {
    enum json_kind kind; /* JSON_MISSING if `text` is raw JSON, which later chunks replace */
    struct buf name;     /* its key, if it is an object's member */
    int64_t index;       /* its `index`, if it is an array's element */
    struct buf text;     /* a string's escaped text, or an array's elements that have no index */
    VEC(struct joined_value) children;
};

/* Set `memory`, leave the rest zero, and call completion_head(). */
struct completion {
    int status;              /* HTTP */
    struct budget *memory;   /* for parsing a chunk; may be NULL */
    bool is_declared_stream; /* the Content-Type is text/event-stream */
    enum body_form form;
    struct sse_reader events;
    struct buf body; /* as received; for a stream, empty until completion_end() */
    struct joined_value root;
    size_t joined_size;
    bool saw_done;
    struct api_error error; /* an error that the reply reports */
};

void completion_head(struct completion *completion, int status, const struct headers *headers);

/* Feeds more of the body, which may be split anywhere. Returns false if a chunk was too large to
 * parse. */
bool completion_feed(struct completion *completion, struct slice bytes);

/* The memory that the completion holds, in bytes. */
size_t completion_size(const struct completion *completion);

/* Call once. `whole` says whether the HTTP body arrived completely. Returns true with the
 * completion's text in `body`. Returns false if the reply was cut off, or is an error, which is
 * then in `error`. */
bool completion_end(struct completion *completion, bool whole);

/* Parses `body`, and returns NULL if it is not JSON. If the body is not a completion, sets `error`;
 * an earlier error is not overwritten. */
const json *completion_parse(struct completion *completion, struct arena *arena);

void completion_free(struct completion *completion);
