#include "translate/request/fields.h"

static void collect_fields(struct context *c, const struct chat_request *request) {
    VEC_EACH(field, &request->fields)
        if (json_is_set(*field))
            VEC_PUSH(&c->fields, *field);
    JSON_EACH(addition, request->additions) {
        const char *name = arena_copy(&c->scratch, json_key(addition)).data;
        if (strcmp(name, "tools") == 0)
            c->added_tools = addition;
        else if (json_is_set(addition) && !get_field(c, name))
            VEC_PUSH(&c->fields, addition);
        else
            continue;
        changes_note(&c->out->changes, json_key(addition), FATE_ADDED);
    }
}

static bool translate_field(struct context *c, const json *field) {
    const struct field_mapping *mapping = field_mapping_find(json_key(field));
    if (!mapping) {
        json_put_name(c->json, json_key(field));
        put_borrowed(c, NULL, field);
        return true;
    }
    if (mapping->responses && (json_kind(field) != JSON_BOOL || json_is_true(field)))
        c->out->fields_sent |= field_bit(mapping);
    return expect_kind(c, AT_FIELD(mapping->chat.data), field, mapping->kinds) &&
           (!mapping->handle || mapping->handle(c, mapping, field));
}

/* Whether a Chat field in the request has already become `group`.`member`. */
static bool is_taken(const struct context *c, const char *group, struct slice member) {
    for (size_t at = 0; at < field_mapping_count; at++) {
        struct slice target = slice_of(field_mappings[at].responses);
        if (slice_is(slice_take_until(&target, '.'), group) && slice_equal(target, member) &&
            target.size && !json_is_empty(get_field(c, field_mappings[at].chat.data)))
            return true;
    }
    return false;
}

/* Writes the object `group`: `members`, merged with the client's own object of that name. */
static void put_group(struct context *c, const char *group, struct buf *members) {
    JSON_EACH(member, get_field(c, group)) {
        if (!json_is_set(member))
            continue;
        if (is_taken(c, group, json_key(member))) {
            dropped(c, AT_MEMBER(AT_FIELD(group), arena_copy(&c->scratch, json_key(member)).data),
                    "its Chat counterpart is given too");
        } else {
            json_put_name(members, json_key(member));
            buf_add(members, json_raw(member));
        }
    }
    if (members->size) {
        json_open_object(c->json, group);
        buf_add(c->json, buf_slice(members));
        json_close_object(c->json);
    }
}

static bool add_include(struct buf *names, const json *given, const char *name) {
    JSON_EACH(each, given)
        if (json_is(each, name))
            return false;
    json_put_text(names, NULL, name);
    return true;
}

static void put_include(struct context *c) {
    const json *given = get_field(c, "include");
    struct buf names = {0};
    JSON_EACH(name, given)
        json_put_value(&names, NULL, name);
    if (c->out->spec.logprobs)
        add_include(&names, given, "message.output_text.logprobs");
    if (c->options->ask_for_reasoning && c->out->spec.client_tools &&
        !has_quirk(c, QUIRK_NO_REASONING_INCLUDE))
        c->out->asks_for_reasoning = add_include(&names, given, "reasoning.encrypted_content");
    if (names.size) {
        json_open_array(c->json, "include");
        buf_add(c->json, buf_slice(&names));
        json_close_array(c->json);
    }
    buf_free(&names);
}

static bool translate(struct context *c) {
    struct translation *out = c->out;
    out->spec.stream = json_is_true(get_field(c, "stream"));
    out->spec.moderated = !json_is_empty(get_field(c, "moderation"));
    const json *format = get_format_type(c);
    out->spec.json_format = json_is(format, "json_schema") || json_is(format, "json_object");
    c->form = has_quirk(c, QUIRK_NEVER_STREAMS)    ? FORM_OBJECT
              : has_quirk(c, QUIRK_ALWAYS_STREAMS) ? FORM_STREAM
                                                   : c->options->form;
    json_open_object(c->json, NULL);
    adapt_fields(c);
    VEC_EACH(field, &c->fields)
        if (!translate_field(c, *field))
            return false;
    if (!expect_kind(c, AT_FIELD("model"), get_field(c, "model"), STRING | REQUIRED) ||
        !translate_tools(c) || !translate_messages(c))
        return false;
    put_group(c, "reasoning", &c->reasoning);
    put_group(c, "text", &c->text);
    put_include(c);
    out->spec.stored = json_is_true(get_field(c, "store"));
    json_put_bool(c->json, "store", out->spec.stored);
    if (!get_field(c, "cache_control"))
        json_put_value(c->json, "cache_control", c->cache_control);
    /* The proxy enforces a token limit best by counting deltas, so it asks for a stream. */
    out->streams = c->form == FORM_AS_ASKED ? out->spec.stream || out->spec.token_limit
                                            : c->form == FORM_STREAM;
    if (out->spec.stream && has_quirk(c, QUIRK_NEVER_STREAMS))
        emulated(c, AT_FIELD("stream"));
    if (out->streams)
        json_put_bool(c->json, "stream", true);
    json_close_object(c->json);
    return c->error->status == 0;
}

bool translate_request(const struct chat_request *request, const struct request_options *options,
                       struct translation *out, struct api_error *error) {
    *out = (struct translation){0};
    api_error_free(error);
    struct context c = {
        .request = request, .options = options, .out = out, .error = error, .json = &out->body.own};
    buf_reserve(c.json, 1000);
    changes_merge(&out->changes, &request->changes);
    collect_fields(&c, request);
    bool ok = translate(&c);
    out->takes_chat =
        out->untranslatable && (options->loss == LOSS_CHAT || has_last_resort(request, options));
    arena_free(&c.scratch);
    alloc_free(c.fields.items);
    buf_free(&c.reasoning);
    buf_free(&c.text);
    return ok;
}

void translation_drop_body(struct translation *translation) {
    rope_free(&translation->body);
    alloc_free(translation->item_origins.items);
    alloc_free(translation->tool_origins.items);
    translation->item_origins = (__typeof__(translation->item_origins)){0};
    translation->tool_origins = (__typeof__(translation->tool_origins)){0};
}

void translation_free(struct translation *translation) {
    translation_drop_body(translation);
    changes_free(&translation->changes);
    reply_spec_free(&translation->spec);
    *translation = (struct translation){0};
}
