#include "server/request_body.h"

#include "base/clock.h"
#include "base/heap.h"
#include "translate/request/workspace.h"

enum {
    SMALL_BODY = 64 * 1024,
    MAX_RESERVED = 256 * 1024 * 1024,
    /* The most memory that a body's JSON nodes may need if it is parsed on the event loop. Such a
     * body takes about ten milliseconds to parse and translate. */
    MAX_PARSED_ON_LOOP = 8 * 1024 * 1024,
};

/* For speed, a body's buffer is allocated up front at its Content-Length. Unfilled buffers take
 * address space but no memory, so max-buffered does not count them. This budget limits their total
 * size. */
static struct budget address_space = {.limit = MAX_RESERVED, .grain = SMALL_BODY};

static bool check_size(struct request_body *body, uint64_t size) {
    size_t most = MIN(body->max_size, body->memory->budget->limit);
    return size <= most || api_error_set(&body->error, 413, "request_too_large",
                                         "The request is larger than %zu bytes (%s).", most,
                                         most == body->max_size ? "max-body" : "max-buffered");
}

bool request_body_begin(struct request_body *body, int64_t length, struct slice content_encoding) {
    size_t declared = (size_t)MAX(length, 0);
    if (content_encoding.size && !slice_is_nocase(content_encoding, "identity"))
        return api_error_set(&body->error, 415, "unsupported_encoding",
                             "The request has a Content-Encoding; send it uncompressed.");
    if (!check_size(body, declared))
        return false;
    if (!claim_would_fit(body->memory, declared))
        return over_budget_error(&body->error, body->memory, declared);
    body->reserved.budget = &address_space;
    if (claim_try(&body->reserved, declared))
        buf_reserve(&body->bytes, declared);
    return true;
}

bool request_body_add(struct request_body *body, struct slice bytes) {
    size_t size = body->bytes.size + bytes.size;
    if (!check_size(body, size) ||
        !(claim_try(body->memory, size) || over_budget_error(&body->error, body->memory, size))) {
        buf_free(&body->bytes);
        return false;
    }
    buf_add(&body->bytes, bytes);
    /* Ask for huge pages only once HUGE_PAGE bytes have arrived. Otherwise a client could occupy a
     * whole huge page by sending a few bytes. */
    if (size >= HUGE_PAGE && size - bytes.size < HUGE_PAGE)
        heap_prefer_huge_pages(body->bytes.data, body->bytes.capacity);
    return true;
}

size_t request_body_size(const struct request_body *body) {
    return body->bytes.size + body->request.body.size + body->request.arena.held;
}

/* Returns false if `memory` ran out. */
static bool parse_within(struct request_body *body, struct claim *memory) {
    int64_t began = clock_now();
    chat_request_parse_within(&body->request, &body->bytes, memory, &body->error);
    body->parsing_time += clock_now() - began;
    return !slice_is(buf_slice(&body->error.code), OVERLOADED_CODE);
}

/* Claims the parsed request's memory, and checks that the budget has room to translate the
 * request. */
static void claim_parsed(struct request_body *body) {
    size_t held = request_body_size(body);
    size_t needed = held;
    if (body->is_translated &&
        !claim_would_fit(body->memory, held + workspace_bound(&body->request)))
        needed += workspace_estimate(&body->request);
    if (!claim_would_fit(body->memory, needed) || !claim_try(body->memory, held))
        over_budget_error(&body->error, body->memory, needed);
}

static void parse(void *context) {
    struct request_body *body = context;
    if (!parse_within(body, body->memory))
        over_budget_error(&body->error, body->memory,
                          json_memory_needed(buf_slice(&body->request.body)));
    else if (!body->error.status)
        claim_parsed(body);
}

/* Tries to parse on the event loop's thread. Parsing time grows with the number of JSON values, as
 * memory use does, so a small memory limit bounds the time. Returns false, with the body unchanged,
 * if the body is large or reaches that limit. */
static bool parse_if_quick(struct request_body *body) {
    if (body->bytes.size >= OFFLOAD_THRESHOLD)
        return false;
    struct budget allowance = {.limit = MIN(MAX_PARSED_ON_LOOP, body->memory->budget->limit / 32),
                               .grain = 1};
    if (parse_within(body, &(struct claim){.budget = &allowance})) {
        if (!body->error.status)
            claim_parsed(body);
        return true;
    }
    body->bytes = buf_take(&body->request.body);
    chat_request_free(&body->request);
    api_error_free(&body->error);
    return false;
}

void request_body_parse(struct request_body *body, struct loop *loop, loop_callback *done) {
    claim_set(&body->reserved, 0);
    if (parse_if_quick(body)) {
        done(body);
        return;
    }
    body->offload = (struct offload){.work = parse, .done = done, .context = body};
    offload_run(&body->offload, loop, OFFLOAD_THRESHOLD);
}

void request_body_free(struct request_body *body) {
    claim_set(&body->reserved, 0);
    buf_free(&body->bytes);
    chat_request_free(&body->request);
    api_error_free(&body->error);
}
