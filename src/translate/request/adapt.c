/* Fits a request's top-level fields to what the server and model can take. */
#include "translate/request/fields.h"

field_set field_set_of(struct slice names) {
    field_set fields = 0;
    while (names.size)
        fields |= field_bit(field_mapping_find(slice_take_until(&names, ' ')));
    return fields;
}

static void describe_fields(field_set fields, const char *verb, const char **separator,
                            struct buf *out) {
    for (size_t at = 0; at < field_mapping_count; at++) {
        if (fields >> at & 1) {
            buf_printf(out, "%s%s %s", *separator, verb, field_mappings[at].chat.data);
            *separator = "; ";
        }
    }
}

void capabilities_describe(struct capabilities capabilities, struct buf *out) {
    static const char *const quirk_words[] = {
#define QUIRK(name, words) words,
#include "translate/quirks.def"
#undef QUIRK
    };
    const char *separator = "";
    describe_fields(capabilities.native, "takes", &separator, out);
    describe_fields(capabilities.chat_only, "needs the Chat endpoint for", &separator, out);
    describe_fields(capabilities.dropped, "does not take", &separator, out);
    for (size_t at = 0; at < COUNT_OF(quirk_words); at++) {
        if (capabilities.quirks >> at & 1) {
            buf_printf(out, "%s%s", separator, quirk_words[at]);
            separator = "; ";
        }
    }
    if (capabilities.highest_limit)
        buf_printf(out, "%swrites at most %lld tokens", separator,
                   (long long)capabilities.highest_limit);
}

/* Whether the value asks for something other than what leaving the field out would give on Chat. */
static bool has_effect(const struct field_mapping *mapping, const json *value) {
    if (json_kind(value) == JSON_BOOL)
        return json_is_true(value);
    if (json_is_empty(value) || !mapping->chat_default)
        return !json_is_empty(value);
    if (json_kind(value) == JSON_NUMBER)
        return json_number(value, 0) != strtod(mapping->chat_default, NULL);
    return !json_is(value, mapping->chat_default) &&
           !json_is(json_get(value, "type"), mapping->chat_default);
}

bool may_drop_field(const struct field_mapping *mapping, const json *value, bool renamed) {
    return mapping->role == ROLE_HINT ||
           (mapping->role == ROLE_TUNING && (renamed || !has_effect(mapping, value)));
}

static bool has_other_tools_than_functions(const json *tools) {
    JSON_EACH(tool, tools)
        if (!json_is(json_get(tool, "type"), "function"))
            return true;
    return false;
}

static bool field_depends_on(const json *field, struct capabilities capabilities) {
    const struct field_mapping *mapping = field_mapping_find(json_key(field));
    if (field_bit(mapping) & (capabilities.native | capabilities.chat_only | capabilities.dropped))
        return has_effect(mapping, field);
    return capabilities.quirks & QUIRK_FUNCTIONS_ONLY && slice_is(json_key(field), "tools") &&
           has_other_tools_than_functions(field);
}

bool request_depends_on(const struct chat_request *request, struct capabilities capabilities) {
    VEC_EACH(field, &request->fields)
        if (field_depends_on(*field, capabilities))
            return true;
    JSON_EACH(field, request->additions)
        if (field_depends_on(field, capabilities))
            return true;
    return false;
}

static bool needs_responses(const struct chat_request *request) {
    VEC_EACH(field, &request->fields) {
        const struct field_mapping *mapping = field_mapping_find(json_key(*field));
        if (mapping && mapping->role == ROLE_RESPONSES_ONLY && has_effect(mapping, *field))
            return true;
        if (slice_is(json_key(*field), "tools"))
            JSON_EACH(tool, *field)
                if (why_untranslatable(tool))
                    return true;
    }
    return false;
}

bool has_last_resort(const struct chat_request *request, const struct request_options *options) {
    return options->may_use_chat && (options->loss == LOSS_DEFAULT || options->loss == LOSS_CHAT) &&
           !needs_responses(request);
}

static void leave_out(struct context *c, const struct field_mapping *mapping, const json *value) {
    if (has_effect(mapping, value))
        dropped(c, AT_FIELD(mapping->chat.data), "this model does not take it");
    else if (mapping->role == ROLE_TUNING && !json_is_empty(value))
        /* Chat's default, which no loss policy objects to. The server's default may differ. */
        changes_note(&c->out->changes, mapping->chat, FATE_DROPPED);
}

static void send_to_chat(struct context *c, const struct field_mapping *mapping) {
    const char *why = "this server honours it only on its Chat endpoint";
    if (mapping->role == ROLE_HINT && !has_last_resort(c->request, c->options))
        dropped(c, AT_FIELD(mapping->chat.data), why);
    else
        refused(c, AT_FIELD(mapping->chat.data), why);
}

/* Returns false if the field is to be translated as usual. */
static bool adapt_field(struct context *c, struct capabilities can, const json *value) {
    const struct field_mapping *mapping = field_mapping_find(json_key(value));
    field_set field = field_bit(mapping);
    if (!field || !(mapping->kinds & 1U << json_kind(value)))
        return false;
    if (can.dropped & field &&
        (mapping->role != ROLE_TUNING || may_drop_field(mapping, value, c->options->renamed))) {
        leave_out(c, mapping, value);
    } else if (can.chat_only & field && has_effect(mapping, value)) {
        send_to_chat(c, mapping);
    } else if (can.native & field && has_effect(mapping, value)) {
        put_borrowed(c, mapping->chat.data, value);
        c->out->fields_sent |= field;
    } else {
        return false;
    }
    return true;
}

void adapt_fields(struct context *c) {
    struct capabilities can = c->options->capabilities;
    if (!(can.native | can.chat_only | can.dropped))
        return;
    if (json_int(get_field(c, "n"), 1) > 1) /* calls with one seed would all give one answer */
        can.chat_only |= can.native & field_set_of(S("seed"));
    size_t kept = 0;
    VEC_EACH(field, &c->fields)
        if (!adapt_field(c, can, *field))
            c->fields.items[kept++] = *field;
    c->fields.count = kept;
}
