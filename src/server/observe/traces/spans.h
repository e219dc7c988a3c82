/* Inside traces/: what a request's spans say, by OpenTelemetry's HTTP and GenAI conventions. */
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
    struct buf failure; /* the code of a failure to connect or to finish */
    int64_t started_at;
    int64_t first_data_at;
    int64_t ended_at; /* 0 while it runs */
};

struct request_span {
    struct traceparent own;
    bool has_parent;
    unsigned char parent_id[SPAN_ID_SIZE];
    struct buf trace_state;
    bool uses_tls;
    struct link calls; /* of struct call_span */
};

/* Writes the request's span and those of its calls, and returns how many they are. */
size_t spans_write(const struct request_span *request, const struct request_record *record,
                   struct otlp *otlp);
