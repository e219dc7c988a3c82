/* Adapts a request's top-level fields to the capabilities of the server and model. */
#include "translate/request/fields.h"

field_set field_set_of(struct slice names) {
    field_set fields = 0;
    while (names.size)
        fields |= field_bit(field_mapping_find(slice_take_until(&names, ' ')));
    return fields;
}

static struct buf *open_clause(const char **separator, struct buf *out) {
    buf_add_text(out, *separator);
    *separator = "; ";
    return out;
}

static void describe_fields(field_set fields, const char *verb, const char **separator,
                            struct buf *out) {
    for (size_t at = 0; at < field_mapping_count; at++)
        if (fields >> at & 1)
            buf_printf(open_clause(separator, out), "%s %s", verb, field_mappings[at].chat.data);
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
    for (size_t at = 0; at < COUNT_OF(quirk_words); at++)
        if (capabilities.quirks >> at & 1)
            buf_add_text(open_clause(&separator, out), quirk_words[at]);
    for (enum effort each = EFFORT_NONE; each < EFFORT_COUNT; each++)
        if (capabilities.missing_efforts & effort_bit(each))
            buf_printf(open_clause(&separator, out), "lacks the effort %s", effort_name(each));
    if (capabilities.reserved_names)
        buf_add_text(open_clause(&separator, out), "reserves a function's name");
    if (capabilities.extra_fields)
        buf_add_text(open_clause(&separator, out), "needs the Chat endpoint for its own fields");
    if (capabilities.highest_limit)
        buf_printf(open_clause(&separator, out), "writes at most %lld tokens",
                   (long long)capabilities.highest_limit);
}

bool has_effect(const struct field_mapping *mapping, const json *value) {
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

static bool field_depends_on(const json *field, struct capabilities capabilities) {
    const struct field_mapping *mapping = field_mapping_find(json_key(field));
    if (!mapping)
        return capabilities.extra_fields && !json_is_empty(field);
    return field_bit(mapping) &
               (capabilities.native | capabilities.chat_only | capabilities.dropped) &&
           has_effect(mapping, field);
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

bool must_leave_out(const struct context *c, const struct field_mapping *mapping,
                    const json *value) {
    return c->options->capabilities.dropped & field_bit(mapping) &&
           (mapping->role != ROLE_TUNING || may_drop_field(mapping, value, c->options->renamed));
}

static void leave_out(struct context *c, const struct field_mapping *mapping, const json *value) {
    if (has_effect(mapping, value))
        dropped(c, AT_FIELD(mapping->chat.data), "this model does not take it");
    else if (mapping->role == ROLE_TUNING && !json_is_empty(value))
        /* The value is Chat's default, so dropping it is never refused. The drop is still reported,
         * since the server's default may differ. */
        changes_note(&c->out->changes, mapping->chat, FATE_DROPPED);
}

static const char ONLY_ON_CHAT[] = "this server honours it only on its Chat endpoint";

static bool is_listed(struct slice name, const char *names) {
    for (struct slice rest = slice_of(names); rest.size;)
        if (slice_equal(slice_take_until(&rest, ' '), name))
            return true;
    return false;
}

void put_extra_field(struct context *c, const json *field) {
    const char *taken = c->options->capabilities.extra_fields;
    /* Fields that a rule adds are meant for the Responses endpoint, so they are never refused. */
    if (taken && !json_is_empty(field) && !is_listed(json_key(field), taken) &&
        !is_added(c, field)) {
        refused(c, AT_FIELD(arena_copy(&c->scratch, json_key(field)).data), ONLY_ON_CHAT);
        return;
    }
    json_put_name(c->json, json_key(field));
    put_borrowed(c, NULL, field);
}

/* Returns true if the field has been dealt with, and false if it must still be translated or
 * emulated as usual. */
static bool adapt_field(struct context *c, struct capabilities can, const json *value) {
    const struct field_mapping *mapping = field_mapping_find(json_key(value));
    field_set field = field_bit(mapping);
    if (!field || !(mapping->kinds & 1U << json_kind(value)))
        return false;
    bool is_emulated = mapping->fate == FATE_EMULATED;
    if (must_leave_out(c, mapping, value)) {
        leave_out(c, mapping, value);
    } else if (can.chat_only & field && has_effect(mapping, value)) {
        const struct path *path = AT_FIELD(mapping->chat.data);
        /* Chat is preferred but not required if the proxy can manage without it: by emulating
         * `stop`, checking `response_format` itself, or dropping a hint. */
        bool is_optional = is_emulated || slice_is(mapping->chat, "response_format");
        if ((is_optional || mapping->role == ROLE_HINT) && prefer_chat(c, path))
            return true;
        if (is_optional)
            return false;
        (mapping->role == ROLE_HINT ? dropped : refused)(c, path, ONLY_ON_CHAT);
    } else if (can.native & field && has_effect(mapping, value)) {
        /* Prefer Chat for JSON mode: llama.cpp may answer in prose on either endpoint, and if the
         * proxy rejected that prose and fell back to Chat, the answer would be generated twice. */
        if (json_is(json_get(value, "type"), "json_object") &&
            prefer_chat(c, AT_FIELD(mapping->chat.data)))
            return true;
        put_borrowed(c, mapping->chat.data, value);
        c->out->fields_sent |= field;
        return !is_emulated;
    } else {
        return false;
    }
    return true;
}

void adapt_fields(struct context *c) {
    struct capabilities can = c->options->capabilities;
    if (!(can.native | can.chat_only | can.dropped))
        return;
    /* `n` is emulated by several upstream calls, which would all give the same answer if they had
     * the same seed. So `seed` then works only on Chat. */
    if (json_int(get_field(c, "n"), 1) > 1)
        can.chat_only |= can.native & field_set_of(S("seed"));
    size_t kept = 0;
    VEC_EACH(field, &c->fields)
        if (!adapt_field(c, can, *field))
            c->fields.items[kept++] = *field;
    c->fields.count = kept;
}
