#include "migrate/compare/request_spec.h"

#include "base/utf8.h"
#include "json/write.h"

enum { MAX_TOOL_TYPE_LEN = 64 };

static void set_body(struct request_spec *spec, const struct chat_request *request) {
    struct rope body = {0};
    chat_request_write(request, &body);
    buf_clear(&spec->body);
    rope_flatten(&body, &spec->body);
    rope_free(&body);
}

void request_spec_init(struct request_spec *spec, const struct bridge_params *params,
                       const struct chat_request *request) {
    *spec = (struct request_spec){.endpoint = *params->policy.endpoint,
                                  .server = params->policy.server,
                                  .options = params->policy.options};
    spec->options.heartbeat = 0;
    const struct rule *rule = params->policy.rule;
    if (rule) {
        buf_add_text(&spec->rule, rule->pattern);
        spec->is_rule_upstream =
            rule->sets_upstream || (rule->sets_old_upstream && params->policy.route == ROUTE_CHAT);
    }
    buf_add(&spec->caller, params->caller);
    buf_add(&spec->query, params->query);
    headers_copy(&spec->headers, params->headers);
    /* With an idempotency key, the upstream would replay its first answer. */
    headers_remove(&spec->headers, "idempotency-key");
    headers_remove(&spec->headers, "accept-encoding"); /* or replies would arrive compressed */
    set_body(spec, request);
    changes_merge(&spec->changes, &request->changes);
    if (request->additions)
        buf_add(&spec->additions, json_raw(request->additions));
}

struct bridge_params request_spec_params(const struct request_spec *spec) {
    return (struct bridge_params){
        .policy = {.endpoint = &spec->endpoint, .server = spec->server, .options = spec->options},
        .caller = buf_slice(&spec->caller),
        .query = buf_slice(&spec->query),
        .headers = &spec->headers};
}

void request_spec_request(const struct request_spec *spec, struct chat_request *request) {
    struct buf body = {0};
    struct api_error error = {0};
    buf_add(&body, buf_slice(&spec->body));
    chat_request_parse(request, &body, &error); /* cannot fail: the body was parsed before */
    api_error_free(&error);
    changes_merge(&request->changes, &spec->changes);
    if (spec->additions.size)
        chat_request_add(request, buf_slice(&spec->additions));
}

/* Whether a tool of this type is run by the client, or only reads or generates on the server. An
 * unknown type might do anything. */
static bool is_harmless(struct slice type) {
    static const char *const types[] = {
        "", "function", "custom", "x_search", "file_search", "image_generation", NULL};
    return slice_is_among(type, types) || slice_starts_with(type, "web_search") ||
           slice_starts_with(type, "computer");
}

static bool name_side_effect(struct arena *arena, const json *field, struct buf *side_effect) {
    static const char *const acting[] = {"conversation", "mcp_servers", "prompt", NULL};
    if (slice_is_among(json_key(field), acting) && !json_is_empty(field)) {
        buf_add(side_effect, json_key(field));
        return true;
    }
    if (!slice_is(json_key(field), "tools"))
        return false;
    JSON_EACH(tool, field) {
        JSON_EACH(member, tool) { /* "type" may appear twice, and the upstream could use either */
            struct slice type = json_text(arena, member);
            if (slice_is(json_key(member), "type") && !is_harmless(type)) {
                buf_printf(side_effect, "tools: %.*s",
                           SLICE_ARGS(utf8_head(type, MAX_TOOL_TYPE_LEN)));
                return true;
            }
        }
    }
    return false;
}

static bool has_side_effects(struct chat_request *request, struct buf *side_effect) {
    VEC_EACH(field, &request->fields)
        if (name_side_effect(&request->arena, *field, side_effect))
            return true;
    JSON_EACH(field, request->additions)
        if (name_side_effect(&request->arena, field, side_effect))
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

void request_spec_prepare(struct request_spec *spec, struct buf *side_effect) {
    struct chat_request request;
    request_spec_request(spec, &request);
    if (!side_effect->size && !has_side_effects(&request, side_effect)) {
        chat_request_set(&request, S("{\"store\":false}"));
        chat_request_remove(&request, S("metadata")); /* Chat rejects `metadata` without `store` */
        if (json_is_true(chat_request_get(&request, "stream")))
            ask_for_usage(&request);
        set_body(spec, &request);
    }
    struct slice deployment = slice_of(spec->endpoint.deployment); /* overrides the model's name */
    buf_set(&spec->model, deployment.size ? deployment : chat_request_model(&request));
    int64_t choices = json_int(chat_request_get(&request, "n"), 1);
    spec->choices = choices > 1 && choices <= MAX_CHOICES ? (size_t)choices : 1;
    chat_request_free(&request);
}

void request_spec_free(struct request_spec *spec) {
    buf_free(&spec->rule);
    buf_free(&spec->caller);
    changes_free(&spec->changes);
    buf_free(&spec->model);
    buf_free(&spec->query);
    headers_free(&spec->headers);
    buf_free(&spec->body);
    buf_free(&spec->additions);
}
