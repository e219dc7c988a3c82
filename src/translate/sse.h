/* A parser of server-sent events (HTML standard), for input that may be split at any byte. */
#pragma once

#include "base/buf.h"

enum body_form { BODY_UNDECIDED, BODY_OBJECT, BODY_EVENTS };

/* Tells a JSON object from an event stream by the body's first byte, since some servers send no
 * Content-Type. Consumes leading white space, and returns BODY_UNDECIDED if nothing else has
 * arrived. */
enum body_form body_form_of(struct slice *start);

/* The offset of the first CR or LF; `input.size` if there is none. */
size_t sse_find_line_end(struct slice input);

/* `{0}` is the start of a stream. */
struct sse_reader {
    struct buf line; /* an unfinished line */
    struct buf name;
    struct buf data;
    bool has_data;
    bool after_cr;
    bool past_first_line;
    bool dispatched;
};

struct sse_event {
    struct slice name; /* empty if the event has none */
    struct slice data;
};

/* Consumes `input` up to the end of the next event and returns true, or consumes all of `input` and
 * returns false. The event is valid until the next call, and may point into `input`. */
bool sse_read(struct sse_reader *reader, struct slice *input, struct sse_event *event);

/* Bytes held for the event that is not yet whole. */
size_t sse_pending(const struct sse_reader *reader);

void sse_reader_free(struct sse_reader *reader);
