/* Builds a request for the upstream's Chat endpoint. Nothing may be lost silently on this route
 * either. So Responses-only fields, which Chat would ignore, are refused. Fields that a rule adds
 * are converted to Chat's form, or else refused. */
#include "translate/request/fields.h"

static bool has_untranslatable_tool(const json *tools) {
    JSON_EACH(tool, tools)
        if (why_untranslatable(tool))
            return true;
    return false;
}

static bool has_chat_form(const json *field, bool is_addition) {
    struct slice name = json_key(field);
    const struct field_mapping *mapping = field_mapping_find(name);
    if (!mapping || !has_effect(mapping, field))
        return true;
    if (slice_is(name, "tools"))
        return !is_addition && !has_untranslatable_tool(field);
    if (is_addition && slice_is(name, "reasoning"))
        return json_count(field) == 1 && json_get(field, "effort");
    return mapping->role != ROLE_RESPONSES_ONLY || (is_addition && slice_is(name, "instructions"));
}

bool has_last_resort(const struct chat_request *request, const struct request_options *options) {
    if (!options->may_use_chat || (options->loss != LOSS_DEFAULT && options->loss != LOSS_CHAT))
        return false;
    VEC_EACH(field, &request->fields)
        if (!has_chat_form(*field, false))
            return false;
    JSON_EACH(addition, request->additions)
        if (addition_applies(request, addition) && !has_chat_form(addition, true))
            return false;
    return true;
}

static void refuse_on_chat(struct context *c, const json *field) {
    refused(c, AT_FIELD(arena_copy(&c->scratch, json_key(field)).data),
            is_added(c, field)
                ? "a rule adds it, but the request needs the Chat endpoint, which would ignore it"
                : "the request needs the Chat endpoint, which would ignore it");
}

/* Writes `messages`. Instructions that a rule adds become a first system message. */
static void put_messages(struct context *c, const json *messages) {
    const json *instructions = get_field(c, "instructions");
    if (json_is_empty(instructions) || !is_added(c, instructions) || !json_first(messages)) {
        put_borrowed(c, "messages", messages);
        return;
    }
    json_put_raw(c->json, "messages", S("[{\"role\":\"system\""));
    json_put_value(c->json, "content", instructions);
    json_close_object(c->json);
    JSON_EACH(message, messages)
        put_borrowed(c, NULL, message);
    json_close_array(c->json);
}

/* The token limit has two names, and some Chat endpoints take only one. */
static struct slice name_on_chat(struct context *c, struct slice name) {
    static const char older[] = "max_tokens";
    static const char newer[] = "max_completion_tokens";
    const char *other = slice_is(name, older) && has_quirk(c, QUIRK_NO_MAX_TOKENS)     ? newer
                        : slice_is(name, newer) && has_quirk(c, QUIRK_ONLY_MAX_TOKENS) ? older
                                                                                       : NULL;
    if (!other || get_field(c, other))
        return name;
    changes_note(&c->out->changes, name, FATE_EMULATED);
    return slice_of(other);
}

static void put_field(struct context *c, const json *field) {
    struct slice name = json_key(field);
    const struct field_mapping *mapping = field_mapping_find(name);
    bool is_addition = is_added(c, field);
    bool is_effort = slice_is(name, "reasoning_effort");
    if (!has_chat_form(field, is_addition)) {
        refuse_on_chat(c, field);
    } else if (is_addition && slice_is(name, "reasoning")) {
        if (!c->is_effort_chosen && !get_field(c, "reasoning_effort"))
            json_put_value(c->json, "reasoning_effort", json_get(field, "effort"));
    } else if ((is_addition && slice_is(name, "instructions")) ||
               (is_effort && c->is_effort_chosen)) {
        return; /* put_messages() or translate_for_chat() writes this field */
    } else if (c->options->renamed && must_leave_out(c, mapping, field)) {
        if (!json_is_empty(field))
            changes_note(&c->out->changes, name, FATE_DROPPED);
    } else if (slice_is(name, "messages")) {
        put_messages(c, field);
    } else {
        json_put_name(c->json, name_on_chat(c, name));
        put_borrowed(c, NULL, field);
        c->out->fields_sent |= field_bit(mapping);
    }
}

bool translate_for_chat(const struct chat_request *request, const struct request_options *options,
                        struct translation *out, struct api_error *error) {
    struct context c;
    context_init(&c, request, options, out, error);
    out->is_for_chat = true;
    json_open_object(c.json, NULL);
    /* A client's own `reasoning` object is sent unchanged, since some servers' Chat endpoints take
     * one. */
    if (json_is_empty(chat_request_get(request, "reasoning")))
        choose_effort(&c);
    VEC_EACH(field, &c.fields)
        put_field(&c, *field);
    if (c.added_tools && !has_chat_form(c.added_tools, true))
        refuse_on_chat(&c, c.added_tools);
    if (out->effort)
        json_put_text(c.json, "reasoning_effort", effort_name(out->effort));
    json_close_object(c.json);
    /* Nothing changed, so send the client's original bytes. */
    if (!options->renamed && out->changes.count == 0) {
        rope_free(&out->body);
        chat_request_write(request, &out->body);
    }
    context_free(&c);
    return error->status == 0;
}
