/* Any bytes, as a document and as the inside of a string. */
#include "fuzz/fuzz.h"
#include "json/scan.h"

/* Writes a value anew from its nodes, which shows whether each points at the right bytes. */
static void rebuild(const json *value, struct arena *arena, struct buf *out) {
    enum json_kind kind = json_kind(value);
    if (kind == JSON_STRING) {
        json_put_string(out, NULL, json_text(arena, value));
    } else if (kind < JSON_ARRAY) {
        REQUIRE(!json_int(value, 0) || (double)json_int(value, 0) == json_number(value, 0));
        json_put_raw(out, NULL, json_raw(value));
    } else {
        json_put_raw(out, NULL, slice_head(json_raw(value), 1));
        JSON_EACH(item, value) {
            if (kind == JSON_OBJECT)
                json_put_name(out, json_key(item));
            rebuild(item, arena, out);
        }
        buf_add(out, slice_skip(json_raw(value), json_raw(value).size - 1));
    }
}

static struct slice canonical(struct slice text, struct arena *arena) {
    struct buf out = {0};
    const json *value = json_parse(arena, text, NULL);
    REQUIRE(value && is_utf8(text));
    rebuild(value, arena, &out);
    return keep(arena, &out);
}

static void fuzz(struct slice input, struct arena *arena) {
    struct string_scan fast = scan_string(input.data, input.data + input.size);
    struct string_scan plain = scan_string_portable(input.data, input.data + input.size);
    REQUIRE(fast.stop == plain.stop && fast.fault == plain.fault && fast.escapes == plain.escapes);

    struct buf out = {0};
    json_put_string(&out, NULL, input);
    const json *string = json_parse(arena, keep(arena, &out), NULL);
    REQUIRE(string && (!is_utf8(input) || slice_equal(json_text(arena, string), input)));

    struct json_error error;
    const json *root = json_parse(arena, input, &error);
    if (!root) {
        REQUIRE(error.cause && error.offset <= input.size);
        return;
    }
    struct slice expected = canonical(input, arena);
    json_put_compact(&out, NULL, root);
    REQUIRE(slice_equal(canonical(keep(arena, &out), arena), expected));
    REQUIRE(slice_equal(canonical(expected, arena), expected));
}
