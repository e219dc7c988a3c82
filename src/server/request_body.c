#include "server/request_body.h"

#include "base/clock.h"
#include "base/heap.h"

static bool has_room_for(struct request_body *body, uint64_t size) {
    const struct claim *memory = body->memory;
    size_t most = MIN(body->max_size, memory->budget->limit);
    if (size > most)
        return api_error_set(&body->error, 413, "request_too_large",
                             "The request is larger than %zu bytes (%s).", most,
                             most == body->max_size ? "max-body" : "max-buffered");
    if (size <= memory->size || size - memory->size <= budget_room(memory->budget))
        return true;
    overload_error(&body->error, "max-buffered");
    return false;
}

bool request_body_begin(struct request_body *body, int64_t length, struct slice content_encoding) {
    if (content_encoding.size && !slice_is_nocase(content_encoding, "identity"))
        return api_error_set(&body->error, 415, "unsupported_encoding",
                             "The request has a Content-Encoding; send it uncompressed.");
    if (!has_room_for(body, (uint64_t)MAX(length, 0)))
        return false;
    buf_reserve(&body->bytes, (size_t)MAX(length, 0)); /* counted only as it fills */
    return true;
}

bool request_body_add(struct request_body *body, struct slice bytes) {
    if (!has_room_for(body, body->bytes.size + bytes.size)) {
        buf_free(&body->bytes);
        return false;
    }
    buf_add(&body->bytes, bytes);
    /* Wait for this much, or a client could take a huge page by sending a few bytes. */
    if (body->bytes.size >= HUGE_PAGE && body->bytes.size - bytes.size < HUGE_PAGE)
        heap_prefer_huge_pages(body->bytes.data, body->bytes.capacity);
    return true;
}

size_t request_body_size(const struct request_body *body) {
    return body->bytes.size + body->request.body.size + body->request.arena.held;
}

static void parse(void *context) {
    struct request_body *body = context;
    int64_t began = clock_now();
    chat_request_parse_within(&body->request, &body->bytes, body->memory, &body->error);
    body->parsing_time = clock_now() - began;
}

void request_body_parse(struct request_body *body, struct loop *loop, loop_callback *done) {
    body->offload = (struct offload){.work = parse, .done = done, .context = body};
    offload_run(&body->offload, loop, body->bytes.size);
}

void request_body_free(struct request_body *body) {
    offload_cancel(&body->offload);
    buf_free(&body->bytes);
    chat_request_free(&body->request);
    api_error_free(&body->error);
}
