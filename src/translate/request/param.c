/* Maps the `param` of an upstream error back to the JSON path in the client's request. */
#include "translate/request/fields.h"

/* Takes "NAME[12]" off the front of `path`. */
static bool take_element(struct slice *path, const char *name, uint64_t *index) {
    struct slice rest = *path;
    if (!slice_is(slice_take_until(&rest, '['), name) ||
        !slice_to_uint(slice_take_until(&rest, ']'), index))
        return false;
    *path = rest;
    return true;
}

static void rename_item(size_t message, struct slice rest, struct buf *out) {
    buf_printf(out, "messages[%zu]", message);
    uint64_t part = 0;
    if (take_element(&rest, ".content", &part) || take_element(&rest, ".output", &part))
        buf_printf(out, ".content[%zu]%s%.*s", (size_t)part,
                   slice_starts_with(rest, ".file") ? ".file" : "", SLICE_ARGS(rest));
    else if (slice_is(rest, ".content") || slice_is(rest, ".output"))
        buf_add_text(out, ".content");
}

static void rename_tool(struct tool_origin origin, struct slice rest, struct buf *out) {
    buf_printf(out, "%s[%zu]", origin.list, origin.index);
    if (origin.wrapper && rest.size && !slice_is(rest, ".type"))
        buf_printf(out, ".%s", origin.wrapper);
    buf_add(out, rest);
}

/* Appends the name of the first Chat field that was sent as the Responses field `path`, or as a
 * parent of `path`. */
static void rename_field(const struct translation *t, struct slice path, struct buf *out) {
    for (size_t at = 0; at < field_mapping_count; at++) {
        const struct field_mapping *mapping = &field_mappings[at];
        struct slice rest = path;
        if (!(t->fields_sent >> at & 1) || !mapping->responses ||
            !slice_take_prefix(&rest, mapping->responses) ||
            (rest.size && rest.data[0] != '.' && rest.data[0] != '['))
            continue;
        bool same_shape = slice_is(mapping->chat, mapping->responses);
        /* rename_tool() has handled the client's tools, so this path is in one the proxy added. */
        if (slice_is(mapping->chat, "tools") && rest.size)
            continue;
        buf_add(out, mapping->chat);
        if (slice_is(mapping->chat, "response_format") && rest.size) {
            buf_add_text(out, slice_is(rest, ".type") ? "" : ".json_schema");
            same_shape = true;
        }
        if (same_shape)
            buf_add(out, rest);
        return;
    }
    if (slice_is(path, "instructions"))
        buf_add_text(out, "messages[0].content");
}

void translation_rename_param(const struct translation *t, struct buf *param) {
    struct buf renamed = {0};
    struct slice rest = buf_slice(param);
    uint64_t index = 0;
    if (take_element(&rest, "input", &index)) {
        if (index < t->item_origins.count)
            rename_item(t->item_origins.items[index], rest, &renamed);
    } else if (take_element(&rest, "tools", &index)) {
        if (index < t->tool_origins.count)
            rename_tool(t->tool_origins.items[index], rest, &renamed);
    }
    if (renamed.size == 0)
        rename_field(t, buf_slice(param), &renamed);
    if (renamed.size)
        buf_set(param, buf_slice(&renamed));
    buf_free(&renamed);
}
