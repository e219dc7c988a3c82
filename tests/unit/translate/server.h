/* The event stream that a server would send for a response, in the dialects of real ones. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* `{0}` is OpenAI's. */
struct dialect {
    enum { IDS_STABLE, IDS_CHANGING, IDS_ALL_ALIKE, ID_STYLES } ids;
    enum { INDEXES_COUNTED, INDEXES_ALL_ZERO, INDEXES_ABSENT, INDEX_STYLES } indexes;
    enum { OMITS_NOTHING, OMITS_FINAL_OUTPUT, OMITS_DONE_EVENTS, OMITS_DELTAS, OMISSIONS } omits;
    enum { LINES_LF, LINES_CRLF, LINES_CR, LINE_ENDS } lines;
    bool nameless; /* no event: lines, and [DONE] at the end */
    bool comments;
    bool multi_line; /* an event's data on two lines */
    uint64_t seed; /* text is cut at random; with 0, into words. With logprobs, into their tokens */
};

struct dialect dialect_at_random(uint64_t *seed);

void server_stream(const json *response, struct dialect dialect, struct buf *out);
