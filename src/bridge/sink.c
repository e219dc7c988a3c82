#include "bridge/sink.h"

void sink_send(struct sink sink, int status, struct headers *headers, const char *content_type,
               struct slice body) {
    struct headers own = {0};
    if (!headers)
        headers = &own;
    if (content_type)
        headers_set(headers, "Content-Type", slice_of(content_type));
    sink.events->head(sink.context, status, headers, (int64_t)body.size);
    headers_free(&own);
    sink.events->data(sink.context, body);
    sink.events->end(sink.context, true);
}

void sink_send_error(struct sink sink, const struct api_error *error, struct headers *headers) {
    struct headers own = {0};
    struct buf body = {0};
    if (!headers)
        headers = &own;
    if (slice_is(buf_slice(&error->code), OVERLOADED_CODE))
        headers_set(headers, "Retry-After", S("1"));
    /* Any Content-Encoding header described the body that this error replaces. */
    headers_remove(headers, "Content-Encoding");
    api_error_write(error, &body);
    sink_send(sink, error->status, headers, "application/json", buf_slice(&body));
    buf_free(&body);
    headers_free(&own);
}
