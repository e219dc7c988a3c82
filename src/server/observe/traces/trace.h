/* The trace of one request: a span for it, and one for each call that it makes to the upstream. */
#pragma once

#include "server/observe/record.h"
#include "server/observe/traces/exporter.h"
#include "upstream/transport.h"

struct trace;

/* Returns NULL if `exporter` is NULL or the request is not sampled. `headers` are the client's. */
struct trace *trace_begin(struct exporter *exporter, const struct headers *headers,
                          struct transport *transport);

/* Stands in for the transport that the trace was begun with. Each call gets a span, which goes
 * upstream as its traceparent. It is valid until the trace is released and its calls end. */
struct transport *trace_transport(struct trace *trace);

/* The next three accept NULL. */

/* The traceparent of the request's own span, valid until the trace is released. */
struct slice trace_traceparent(struct trace *trace);

/* Queues the spans, once the request has ended. */
void trace_export(struct trace *trace, const struct request_record *record);

void trace_release(struct trace *trace);
