/* Private to traces/: the names and attributes of a request's spans, following OpenTelemetry's HTTP
 * and GenAI conventions. */
#pragma once

#include "base/list.h"
#include "server/observe/record.h"
#include "server/observe/traces/traceparent.h"

/* The times are clock_now() readings. */
struct call_span {
    struct link link;
    unsigned char id[SPAN_ID_SIZE];
    struct buf method;
    struct buf url; /* without its query, which may hold a key */
    int status;     /* 0 if there was no answer */
    struct buf request_id;
    struct buf failure; /* the error code, if the call failed to connect or to finish */
    int64_t started_at;
    int64_t first_data_at;
    int64_t ended_at; /* 0 while the call runs */
};

struct request_span {
    struct traceparent own;
    bool has_parent;
    unsigned char parent_id[SPAN_ID_SIZE];
    struct buf trace_state;
    bool uses_tls;
    struct link calls; /* of struct call_span */
};

/* Writes the request's span and a span for each of its upstream calls. Returns the number of
 * spans. */
size_t spans_write(const struct request_span *request, const struct request_record *record,
                   struct otlp *otlp);
