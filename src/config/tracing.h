/* The tracing settings, read from OpenTelemetry's standard OTEL_ environment variables. */
#pragma once

#include "base/arena.h"
#include "base/headers.h"

enum otlp_encoding { OTLP_PROTOBUF, OTLP_JSON };

struct tracing {
    const char *url;     /* where spans are posted; NULL if tracing is off */
    const char *ca_file; /* NULL: trust the system's certificates */
    enum otlp_encoding encoding;
    struct headers headers;
    struct headers resource; /* OpenTelemetry's resource attributes; names are unique */
    int64_t timeout;         /* of one export */
    int64_t delay;           /* the longest that a span waits for its batch to fill */
    size_t max_queued;       /* in spans */
    size_t max_batch;
    double sampled_share;
    bool follows_parent; /* a client's traceparent header overrides `sampled_share` */
};

struct config;

/* Sets `config->tracing`. A platform may set the OTEL_ variables for every program, so a mistake in
 * one never prevents start-up. A mistake adds a warning, which never quotes a header or a URL. */
void tracing_read(struct config *config);
