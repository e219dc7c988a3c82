/* Writing spans in OTLP, OpenTelemetry's protocol, in either of its encodings. */
#pragma once

#include "config/tracing.h"

enum { TRACE_ID_SIZE = 16, SPAN_ID_SIZE = 8 };
enum span_kind { SPAN_SERVER = 2, SPAN_CLIENT = 3 };

/* Set `encoding` and leave the rest zero. */
struct otlp {
    enum otlp_encoding encoding;
    struct buf out;    /* a sequence of spans */
    size_t span_start; /* where the span being written starts in `out` */
};

struct otlp_span {
    const unsigned char *trace_id;
    const unsigned char *id;
    const unsigned char *parent_id; /* NULL for a root */
    struct slice trace_state;
    struct slice name;
    enum span_kind kind;
    int64_t started_at; /* in microseconds since 1970 */
    int64_t ended_at;
    bool has_failed;
};

/* Add a span's attributes between opening and closing the span. */
void otlp_open_span(struct otlp *otlp, const struct otlp_span *span);
void otlp_close_span(struct otlp *otlp);

/* These add attributes. A text may hold any bytes; a long text is truncated, and an empty text is
 * left out. */
void otlp_add_text(struct otlp *otlp, const char *key, struct slice text);
void otlp_add_texts(struct otlp *otlp, const char *key, const struct slice *texts, size_t count);
void otlp_add_int(struct otlp *otlp, const char *key, int64_t number);
void otlp_add_double(struct otlp *otlp, const char *key, double number);
void otlp_add_bool(struct otlp *otlp, const char *key, bool truth);

/* Appends one sequence of spans to another. */
void otlp_join(enum otlp_encoding encoding, struct buf *spans, struct slice more);

/* Returns the body of the request that exports a sequence of spans. */
struct buf otlp_request(enum otlp_encoding encoding, const struct headers *resource,
                        struct slice spans);
