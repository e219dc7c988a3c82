#include "migrate/compare/errand.h"

#include "base/utf8.h"
#include "json/write.h"

enum { MAX_CULPRIT_LEN = 64 };

static void set_body(struct errand *errand, const struct chat_request *request) {
    struct rope body = {0};
    chat_request_write(request, &body);
    buf_clear(&errand->body);
    rope_flatten(&body, &errand->body);
    rope_free(&body);
}

void errand_init(struct errand *errand, const struct bridge_params *call,
                 const struct chat_request *request) {
    *errand = (struct errand){.endpoint = *call->policy.endpoint, .options = call->policy.options};
    errand->options.chat_fallback = false;
    errand->options.heartbeat = 0;
    if (errand->options.translation.loss == LOSS_CHAT)
        errand->options.translation.loss = LOSS_REFUSE;
    buf_add(&errand->query, call->query);
    headers_copy(&errand->headers, call->headers);
    headers_remove(&errand->headers, "idempotency-key"); /* it would replay the first answer */
    set_body(errand, request);
    if (request->additions)
        buf_add(&errand->additions, json_raw(request->additions));
}

struct bridge_params errand_call(const struct errand *errand) {
    return (struct bridge_params){
        .policy = {.endpoint = &errand->endpoint, .options = errand->options},
        .query = buf_slice(&errand->query),
        .headers = &errand->headers};
}

void errand_request(const struct errand *errand, struct chat_request *request) {
    struct buf body = {0};
    struct api_error error = {0};
    buf_add(&body, buf_slice(&errand->body));
    chat_request_parse(request, &body, &error); /* it was written from a parsed request */
    api_error_free(&error);
    if (errand->additions.size)
        chat_request_add(request, buf_slice(&errand->additions));
}

/* Those that the client runs, and those with which the server only reads or draws. A type that is
 * not known here might do anything. */
static bool is_harmless(struct slice type) {
    static const char *const types[] = {
        "", "function", "custom", "x_search", "file_search", "image_generation", NULL};
    return slice_is_among(type, types) || slice_starts_with(type, "web_search") ||
           slice_starts_with(type, "computer");
}

static bool name_side_effect(struct arena *arena, const json *field, struct buf *culprit) {
    static const char *const acting[] = {"conversation", "mcp_servers", "prompt", NULL};
    if (slice_is_among(json_key(field), acting) && !json_is_empty(field)) {
        buf_add(culprit, json_key(field));
        return true;
    }
    if (!slice_is(json_key(field), "tools"))
        return false;
    JSON_EACH(tool, field) {
        JSON_EACH(member, tool) { /* of two types, the upstream might read either */
            struct slice type = json_text(arena, member);
            if (slice_is(json_key(member), "type") && !is_harmless(type)) {
                buf_printf(culprit, "tools: %.*s", SLICE_ARGS(utf8_head(type, MAX_CULPRIT_LEN)));
                return true;
            }
        }
    }
    return false;
}

static bool has_side_effects(struct chat_request *request, struct buf *culprit) {
    VEC_EACH(field, &request->fields)
        if (name_side_effect(&request->arena, *field, culprit))
            return true;
    JSON_EACH(field, request->additions)
        if (name_side_effect(&request->arena, field, culprit))
            return true;
    return false;
}

static void ask_for_usage(struct chat_request *request) {
    struct buf edit = {0};
    buf_add_text(&edit, "{\"stream_options\":{\"include_usage\":true");
    JSON_EACH(option, chat_request_get(request, "stream_options")) {
        if (json_key(option).size && !slice_is(json_key(option), "include_usage")) {
            json_put_name(&edit, json_key(option));
            json_put_compact(&edit, NULL, option);
        }
    }
    buf_add_text(&edit, "}}");
    chat_request_set(request, buf_slice(&edit));
    buf_free(&edit);
}

bool errand_guard(struct errand *errand, struct buf *culprit) {
    struct chat_request request;
    errand_request(errand, &request);
    bool is_safe = !has_side_effects(&request, culprit);
    if (is_safe) {
        chat_request_set(&request, S("{\"store\":false}"));
        chat_request_remove(&request, S("metadata")); /* Chat refuses it without `store` */
        if (json_is_true(chat_request_get(&request, "stream")))
            ask_for_usage(&request);
        set_body(errand, &request);
    }
    int64_t choices = json_int(chat_request_get(&request, "n"), 1);
    errand->choices = choices > 1 && choices <= MAX_CHOICES ? (size_t)choices : 1;
    chat_request_free(&request);
    return is_safe;
}

void errand_free(struct errand *errand) {
    buf_free(&errand->query);
    headers_free(&errand->headers);
    buf_free(&errand->body);
    buf_free(&errand->additions);
}
