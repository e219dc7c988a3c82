/* The traceparent header of W3C Trace Context. */
#pragma once

#include "server/observe/traces/otlp.h"

struct traceparent {
    unsigned char trace_id[TRACE_ID_SIZE];
    unsigned char span_id[SPAN_ID_SIZE];
    bool is_sampled;
};

/* Returns false for a header that is not valid, which the standard says to ignore. */
bool traceparent_parse(struct traceparent *parent, struct slice text);

void traceparent_write(const struct traceparent *parent, struct buf *out);
