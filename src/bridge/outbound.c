#include "bridge/outbound.h"

struct outbound *outbound_new(const struct bridge_params *params, struct chat_request *request) {
    struct outbound *outbound = alloc_bytes(sizeof *outbound);
    *outbound = (struct outbound){.request = *request,
                                  .endpoint = *params->policy.endpoint,
                                  .options = params->policy.options.translation};
    *request = (struct chat_request){0};
    if (*outbound->endpoint.deployment)
        chat_request_set_model(&outbound->request, slice_of(outbound->endpoint.deployment));
    buf_add(&outbound->query, params->query);
    buf_add(&outbound->caller, params->caller);
    headers_copy(&outbound->headers, params->headers);
    headers_set(&outbound->headers, "Content-Type", S("application/json"));
    return outbound;
}

size_t outbound_size(const struct outbound *outbound) {
    return outbound->request.body.size + outbound->request.arena.held;
}

static bool identifies_caller(struct slice header) {
    return may_name_credential(header) || slice_is_nocase(header, "openai-organization") ||
           slice_is_nocase(header, "openai-project") || slice_contains_nocase(header, "account");
}

void outbound_write_scope(const struct outbound *outbound, struct buf *out) {
    buf_printf(out, "%s%s\n%.*s\n", outbound->endpoint.origin, outbound->endpoint.path,
               SLICE_ARGS(outbound->caller));
    HEADERS_EACH(header, &outbound->headers)
        if (identifies_caller(header.name))
            buf_printf(out, "%s\n", header.value.data);
    buf_add(out, json_raw(chat_request_get(&outbound->request, "model")));
    buf_add(out, json_raw(chat_request_get(&outbound->request, "previous_response_id")));
}

static bool client_streams(const struct outbound *outbound) {
    return json_is_true(chat_request_get(&outbound->request, "stream"));
}

static struct transfer_request post(struct outbound *outbound, struct slice path,
                                    const struct rope *body, bool streams) {
    buf_clear(&outbound->url);
    endpoint_url(&outbound->endpoint, path, buf_slice(&outbound->query),
                 chat_request_model(&outbound->request), &outbound->url);
    return (struct transfer_request){.method = "POST",
                                     .url = buf_text(&outbound->url),
                                     .headers = &outbound->headers,
                                     .body = body,
                                     .long_lived = streams};
}

struct transfer_request outbound_to_responses(struct outbound *outbound,
                                              const struct translation *translation,
                                              bool is_only_call) {
    /* Under one idempotency key, the upstream would answer every call as it did the first. */
    if (!is_only_call)
        headers_remove(&outbound->headers, "Idempotency-Key");
    if (translation->streams != client_streams(outbound))
        headers_remove(&outbound->headers, "Accept");
    return post(outbound, S("/responses"), &translation->body, translation->streams);
}

struct transfer_request outbound_to_chat(struct outbound *outbound) {
    chat_request_write(&outbound->request, &outbound->chat_body);
    return post(outbound, S("/chat/completions"), &outbound->chat_body, client_streams(outbound));
}

void outbound_free(struct outbound *outbound) {
    chat_request_free(&outbound->request);
    buf_free(&outbound->query);
    buf_free(&outbound->caller);
    headers_free(&outbound->headers);
    api_error_free(&outbound->error);
    rope_free(&outbound->chat_body);
    buf_free(&outbound->url);
    alloc_free(outbound);
}
