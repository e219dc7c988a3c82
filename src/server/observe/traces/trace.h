/* The trace of one request: a span for the request, and a span for each of its upstream calls. */
#pragma once

#include "server/observe/record.h"
#include "server/observe/traces/exporter.h"
#include "upstream/transport.h"

struct trace;

/* Returns NULL if `exporter` is NULL or the request is not sampled. `headers` are the client's. */
struct trace *trace_begin(struct exporter *exporter, const struct headers *headers,
                          struct transport *transport);

/* A transport that wraps the one passed to trace_begin(). It records a span for each call, and
 * sends that span's id upstream in the traceparent header. */
struct transport *trace_transport(struct trace *trace);

/* The functions below accept a NULL trace. */

/* The traceparent of the request's own span, valid until the trace is freed. */
struct slice trace_traceparent(struct trace *trace);

/* Queues the spans, once the request has ended. */
void trace_export(struct trace *trace, const struct request_record *record);

/* Every call through trace_transport() must have ended or been cancelled. */
void trace_free(struct trace *trace);
