#include "translate/chat_request.h"

#include "base/utf8.h"
#include "json/write.h"

/* Far more fields than the API has, yet few enough to search for duplicates pair by pair. */
enum { MAX_FIELDS = 256 };

static const json **find(const struct chat_request *request, struct slice name) {
    VEC_EACH(field, &request->fields)
        if (slice_equal(json_key(*field), name))
            return field;
    return NULL;
}

static bool fail_to_parse(const struct json_error *parse_error, struct slice body,
                          struct api_error *error) {
    if (has_utf16_bom(body))
        return api_error_set(error, 400, "invalid_json",
                             "The request is UTF-16; it must be UTF-8.");
    if (strcmp(parse_error->cause, JSON_OVER_BUDGET) == 0) {
        overload_error(error, "max-buffered");
        return false;
    }
    if (strcmp(parse_error->cause, JSON_TOO_MANY_VALUES) == 0)
        return api_error_set(error, 400, "too_many_values",
                             "The request has too many values: the limit is %d.", JSON_MAX_VALUES);
    if (strcmp(parse_error->cause, JSON_TOO_DEEP) == 0)
        return api_error_set(
            error, 400, "nesting_too_deep",
            "The request has its nesting too deep at byte %zu: the limit is %d levels.",
            parse_error->offset, JSON_MAX_DEPTH);
    return api_error_set(error, 400, "invalid_json",
                         "The request cannot be read as JSON: %s at byte %zu.", parse_error->cause,
                         parse_error->offset);
}

bool chat_request_parse(struct chat_request *request, struct buf *body, struct api_error *error) {
    return chat_request_parse_within(request, body, NULL, error);
}

bool chat_request_parse_within(struct chat_request *request, struct buf *body, struct claim *memory,
                               struct api_error *error) {
    *request = (struct chat_request){.body = buf_take(body)};
    struct json_error parse_error;
    const json *root = json_parse_claiming(&request->arena, buf_slice(&request->body),
                                           JSON_MAX_VALUES, memory, &parse_error);
    if (!root)
        return fail_to_parse(&parse_error, buf_slice(&request->body), error);
    if (json_kind(root) != JSON_OBJECT)
        return api_error_set(error, 400, "invalid_type",
                             "The request must be a JSON object, not %s.",
                             json_kind_name(json_kind(root)));
    request->root = root;
    JSON_EACH(field, root) {
        struct slice name = slice_head(json_key(field), 100);
        if (request->fields.count == MAX_FIELDS)
            return api_error_set(error, 400, "invalid_value",
                                 "The request has more than %d fields.", MAX_FIELDS);
        if (find(request, json_key(field))) {
            api_error_set(error, 400, "duplicate_parameter", "'%.*s' is given twice.",
                          SLICE_ARGS(name));
            buf_set(&error->param, name);
            return false;
        }
        VEC_PUSH(&request->fields, field);
    }
    return true;
}

const json *chat_request_member(const struct chat_request *request, struct slice name) {
    const json **field = find(request, name);
    return field ? *field : NULL;
}

struct slice chat_request_model(struct chat_request *request) {
    return json_text(&request->arena, chat_request_get(request, "model"));
}

bool chat_request_remove(struct chat_request *request, struct slice name) {
    const json **field = find(request, name);
    if (!field)
        return false;
    for (; field < VEC_LAST(&request->fields); field++)
        field[0] = field[1];
    request->fields.count--;
    request->edited = true;
    if (slice_is(name, "logprobs")) /* both endpoints reject top_logprobs without logprobs */
        chat_request_remove(request, S("top_logprobs"));
    return true;
}

static const json *parse_copy(struct chat_request *request, struct slice text) {
    return json_parse(&request->arena, arena_copy(&request->arena, text), NULL);
}

void chat_request_set(struct chat_request *request, struct slice object) {
    JSON_EACH(member, parse_copy(request, object)) {
        const json **field = find(request, json_key(member));
        if (field)
            *field = member;
        else
            VEC_PUSH(&request->fields, member);
        request->edited = true;
    }
}

void chat_request_set_model(struct chat_request *request, struct slice model) {
    struct buf object = {0};
    json_open_object(&object, NULL);
    json_put_string(&object, "model", model);
    json_close_object(&object);
    chat_request_set(request, buf_slice(&object));
    buf_free(&object);
}

void chat_request_add(struct chat_request *request, struct slice object) {
    request->additions = parse_copy(request, object);
}

void chat_request_write(const struct chat_request *request, struct rope *out) {
    if (!request->edited) {
        rope_borrow(out, utf8_skip_bom(buf_slice(&request->body)));
        return;
    }
    json_open_object(&out->own, NULL);
    VEC_EACH(field, &request->fields) {
        json_put_name(&out->own, json_key(*field));
        rope_borrow(out, json_raw(*field));
    }
    json_close_object(&out->own);
}

void chat_request_free(struct chat_request *request) {
    buf_free(&request->body);
    arena_free(&request->arena);
    alloc_free(request->fields.items);
    changes_free(&request->changes);
    *request = (struct chat_request){0};
}
