#include "translate/request/fields.h"

static bool translate_field(struct context *c, const json *field) {
    const struct field_mapping *mapping = field_mapping_find(json_key(field));
    if (!mapping) {
        put_extra_field(c, field);
        return true;
    }
    if (mapping->responses && (json_kind(field) != JSON_BOOL || json_is_true(field)))
        c->out->fields_sent |= field_bit(mapping);
    return expect_kind(c, AT_FIELD(mapping->chat.data), field, mapping->kinds) &&
           (!mapping->handle || mapping->handle(c, mapping, field));
}

/* Whether the request has a Chat field that translates to the Responses field `group`.`member`. */
static bool is_taken(const struct context *c, const char *group, struct slice member) {
    for (size_t at = 0; at < field_mapping_count; at++) {
        struct slice target = slice_of(field_mappings[at].responses);
        if (slice_is(slice_take_until(&target, '.'), group) && slice_equal(target, member) &&
            target.size && !json_is_empty(get_field(c, field_mappings[at].chat.data)))
            return true;
    }
    return false;
}

/* Writes the object called `group` ("reasoning" or "text"): the translated `members`, merged with
 * the client's own object of that name. */
static void put_group(struct context *c, const char *group, struct buf *members) {
    const json *given = get_field(c, group);
    JSON_EACH(member, given) {
        const char *key = arena_copy(&c->scratch, json_key(member)).data;
        bool is_summary = strcmp(key, "summary") == 0;
        if (!json_is_set(member))
            continue;
        if (is_taken(c, group, json_key(member))) {
            if (!is_added(c, given))
                dropped(c, AT_MEMBER(AT_FIELD(group), key), "its Chat counterpart is given too");
        } else if (is_summary && has_quirk(c, QUIRK_NO_REASONING_SUMMARY)) {
            dropped(c, AT_MEMBER(AT_FIELD(group), key), "this model or account gets no summary");
        } else if (!c->is_effort_chosen || strcmp(key, "effort") != 0) {
            c->out->asks_for_summary |= is_summary;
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

/* Records the output format in the reply_spec, so that the reply can be checked against it. */
static void describe_format(struct context *c) {
    struct reply_spec *spec = &c->out->spec;
    const json *format = get_format(c);
    const json *type = get_format_type(c);
    const json *wrapper =
        json_get(format, "json_schema") ? json_get(format, "json_schema") : format;
    spec->json_format = json_is(type, "json_schema") || json_is(type, "json_object");
    spec->enforces_format = c->options->loss != LOSS_DROP;
    spec->format_is_native = json_is(type, "json_schema") &&
                             c->options->capabilities.native & field_set_of(S("response_format"));
    if (json_is(type, "json_schema") && !spec->format_is_native) {
        spec->schema = arena_copy(&spec->arena, json_raw(json_get(wrapper, "schema")));
        spec->is_strict = json_is_true(json_get(wrapper, "strict"));
    }
}

static bool translate(struct context *c) {
    struct translation *out = c->out;
    out->spec.stream = json_is_true(get_field(c, "stream"));
    out->spec.moderated = !json_is_empty(get_field(c, "moderation"));
    out->spec.needs_logprobs = c->options->loss == LOSS_REFUSE;
    describe_format(c);
    c->form = has_quirk(c, QUIRK_NEVER_STREAMS)    ? FORM_OBJECT
              : has_quirk(c, QUIRK_ALWAYS_STREAMS) ? FORM_STREAM
                                                   : c->options->form;
    json_open_object(c->json, NULL);
    choose_effort(c);
    if (out->effort)
        json_put_text(&c->reasoning, "effort", effort_name(out->effort));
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
    /* Chat's default top_p is 1. The quirk is tested without has_quirk(), which here would make
     * nearly every request wait until the proxy has identified the server. */
    if (c->options->capabilities.quirks & QUIRK_OWN_TOP_P && !get_field(c, "top_p"))
        json_put_int(c->json, "top_p", 1);
    out->spec.stored = json_is_true(get_field(c, "store"));
    json_put_bool(c->json, "store", out->spec.stored);
    if (!get_field(c, "cache_control"))
        json_put_value(c->json, "cache_control", c->cache_control);
    /* If the proxy may have to cut the reply, it asks for a stream. It can then count tokens by
     * their deltas, and end the upstream call while the model is still writing. */
    bool needs_stream = out->spec.stream || c->may_cut ||
                        (out->spec.client_tools && has_quirk(c, QUIRK_LOSES_TEXT_BESIDE_CALLS));
    out->streams = c->form == FORM_AS_ASKED ? needs_stream : c->form == FORM_STREAM;
    if (out->spec.stream && has_quirk(c, QUIRK_NEVER_STREAMS))
        emulated(c, AT_FIELD("stream"));
    /* Servers with chat templates get an explicit `stream: false`, since one of them, Hugging
     * Face's `transformers`, streams by default. */
    if (out->streams || c->options->capabilities.quirks & QUIRK_CHAT_TEMPLATE)
        json_put_bool(c->json, "stream", out->streams);
    json_close_object(c->json);
    return c->error->status == 0;
}

bool translate_request(const struct chat_request *request, const struct request_options *options,
                       struct translation *out, struct api_error *error) {
    struct context c;
    context_init(&c, request, options, out, error);
    bool ok = translate(&c);
    out->takes_chat =
        out->untranslatable && (options->loss == LOSS_CHAT || has_last_resort(request, options));
    context_free(&c);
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
