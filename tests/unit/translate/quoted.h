/* JSON for tests, written with ' for ". */
#pragma once

#include "translate/request/request.h"
#include "unit/test.h"

__attribute__((format(printf, 2, 3))) static inline void add_quoted(struct buf *out,
                                                                    const char *format, ...) {
    size_t at = out->size;
    va_list args;
    va_start(args, format);
    buf_vprintf(out, format, args);
    va_end(args);
    for (; at < out->size; at++)
        if (out->data[at] == '\'')
            out->data[at] = '"';
}

/* Takes `body`, and fails the test unless it translates. Free both results. */
static inline void translate_body(struct buf *body, struct request_options options,
                                  struct chat_request *request, struct translation *out) {
    struct api_error error = {0};
    *out = (struct translation){0};
    if (!chat_request_parse(request, body, &error) ||
        !translate_request(request, &options, out, &error))
        fail_msg("%s", buf_text(&error.message));
}
