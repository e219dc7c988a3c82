#include "server/request_body.h"

#include "base/clock.h"
#include "base/heap.h"

static bool has_room_for(struct gather *gather, uint64_t size) {
    const struct claim *memory = gather->memory;
    size_t most = MIN(gather->max_body, memory->budget->limit);
    if (size > most)
        return api_error_set(&gather->error, 413, "request_too_large",
                             "The request is larger than %zu bytes (%s).", most,
                             most == gather->max_body ? "max-body" : "max-buffered");
    if (size <= memory->size || size - memory->size <= budget_room(memory->budget))
        return true;
    overload_error(&gather->error, "max-buffered");
    return false;
}

bool gather_begin(struct gather *gather, int64_t length, struct slice content_encoding) {
    if (content_encoding.size && !slice_is_nocase(content_encoding, "identity"))
        return api_error_set(&gather->error, 415, "unsupported_encoding",
                             "The request has a Content-Encoding; send it uncompressed.");
    if (!has_room_for(gather, (uint64_t)MAX(length, 0)))
        return false;
    buf_reserve(&gather->body, (size_t)MAX(length, 0)); /* it is claimed only as it fills */
    return true;
}

bool gather_add(struct gather *gather, struct slice bytes) {
    if (!has_room_for(gather, gather->body.size + bytes.size)) {
        buf_free(&gather->body);
        claim_set(gather->memory, 0);
        return false;
    }
    buf_add(&gather->body, bytes);
    claim_set(gather->memory, gather->body.size);
    /* Not sooner, or a client that sends next to nothing would take a whole page. */
    if (gather->body.size >= HUGE_PAGE && gather->body.size - bytes.size < HUGE_PAGE)
        heap_prefer_huge_pages(gather->body.data, gather->body.capacity);
    return true;
}

static void parse(void *context) {
    struct gather *gather = context;
    int64_t began = clock_now();
    chat_request_parse_within(&gather->request, &gather->body, gather->memory, &gather->error);
    gather->parsing_time = clock_now() - began;
}

static void report(void *context) {
    struct gather *gather = context;
    claim_set(gather->memory, gather->request.body.size + gather->request.arena.held);
    gather->done(gather->context);
}

void gather_parse(struct gather *gather, struct loop *loop, loop_callback *done, void *context) {
    gather->done = done;
    gather->context = context;
    gather->offload = (struct offload){.work = parse, .done = report, .context = gather};
    offload_run(&gather->offload, loop, gather->body.size);
}

void gather_free(struct gather *gather) {
    offload_cancel(&gather->offload);
    buf_free(&gather->body);
    chat_request_free(&gather->request);
    api_error_free(&gather->error);
}
