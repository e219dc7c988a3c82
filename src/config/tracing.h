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

struct config;

/* Sets `config->tracing`. A platform may set the variables for every program, so a mistake in one
 * never stops the start: it adds a warning, which quotes no header and no URL. */
void tracing_read(struct config *config);
