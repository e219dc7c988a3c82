/* The settings of traces, from OpenTelemetry's standard OTEL_ environment variables. */
#pragma once

#include "base/arena.h"
#include "base/headers.h"

enum otlp_encoding { OTLP_PROTOBUF, OTLP_JSON };

struct tracing {
    const char *url;     /* where spans are posted; NULL if traces are off, and the rest unset */
    const char *ca_file; /* NULL: the system's */
    enum otlp_encoding encoding;
    struct headers headers;
    struct headers resource; /* the attributes of the process, each name once */
    int64_t timeout;         /* of one export */
    int64_t delay;           /* the longest that a span waits for its batch to fill */
    size_t max_queued;       /* spans */
    size_t max_batch;
    double sampled_share;
    bool follows_parent; /* a client's traceparent decides, in place of the share */
};

/* All that `tracing` points to is in the arena. A message never quotes a header or the URL. */
bool tracing_read(struct tracing *tracing, struct arena *arena, struct buf *why);
