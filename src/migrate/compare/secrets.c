#include "migrate/compare/secrets.h"

#include "json/write.h"

#define BLANK "[redacted]"

/* What is written stands inside a line's own object, and must still be shallow enough to read. */
enum { MIN_KEY_LEN = 8, MIN_KEY_LEN_IN_ERROR = 4, MAX_DEPTH = JSON_MAX_DEPTH - 2 };

static void learn(struct secrets *secrets, struct slice key) {
    buf_add(&secrets->lines, slice_trim(key));
    buf_add_char(&secrets->lines, '\n');
}

void secrets_learn(struct secrets *secrets, const struct headers *headers) {
    HEADERS_EACH(header, headers) {
        struct slice key = header.value;
        if (slice_contains_nocase(header.name, "authorization") && slice_contains(key, " "))
            slice_take_until(&key, ' '); /* the scheme */
        if (may_name_credential(header.name))
            learn(secrets, key);
    }
}

void secrets_learn_query(struct secrets *secrets, struct slice query) {
    while (query.size) {
        struct slice pair = slice_take_until(&query, '&');
        if (may_name_credential(slice_take_until(&pair, '=')))
            learn(secrets, pair);
    }
}

static void blank_one(struct slice key, struct slice text, struct buf *out) {
    for (const char *at; text.size && (at = memmem(text.data, text.size, key.data, key.size));) {
        size_t before = (size_t)(at - text.data);
        buf_add(out, slice_head(text, before));
        buf_add_text(out, BLANK);
        text = slice_skip(text, before + key.size);
    }
    buf_add(out, text);
}

void secrets_blank(const struct secrets *secrets, struct slice text, bool is_error,
                   struct buf *out) {
    struct buf so_far = {0};
    for (struct slice keys = buf_slice(&secrets->lines); keys.size;) {
        struct slice key = slice_take_until(&keys, '\n');
        if (key.size < (is_error ? MIN_KEY_LEN_IN_ERROR : MIN_KEY_LEN))
            continue;
        struct buf before = buf_take(&so_far);
        blank_one(key, text, &so_far);
        text = buf_slice(&so_far);
        buf_free(&before);
    }
    buf_add(out, text);
    buf_free(&so_far);
}

static void put_string(const struct secrets *secrets, struct buf *out, const json *value) {
    struct arena arena = {0};
    struct buf blanked = {0};
    struct slice text = json_text(&arena, value);
    secrets_blank(secrets, text, false, &blanked);
    if (slice_equal(buf_slice(&blanked), text))
        json_put_value(out, NULL, value);
    else
        json_put_string(out, NULL, buf_slice(&blanked));
    buf_free(&blanked);
    arena_free(&arena);
}

/* Members in which MCP servers and gateways take keys. A schema's property of such a name is no
 * string. */
static bool is_credential(const json *object, const json *member) {
    static const char *const keys[] = {"authorization", "authorization_token", "api_key", NULL};
    struct slice name = json_key(member);
    if (slice_is(name, "headers"))
        return json_is(json_get(object, "type"), "mcp");
    return json_kind(member) == JSON_STRING && slice_is_among(name, keys);
}

static void put_value(const struct secrets *secrets, struct buf *out, const json *value,
                      size_t depth) {
    enum json_kind kind = json_kind(value);
    if (kind == JSON_STRING) {
        put_string(secrets, out, value);
    } else if (kind != JSON_ARRAY && kind != JSON_OBJECT) {
        json_put_compact(out, NULL, value);
    } else if (depth == MAX_DEPTH) {
        json_put_text(out, NULL, "[nested too deeply]");
    } else {
        json_put_raw(out, NULL, kind == JSON_ARRAY ? S("[") : S("{"));
        JSON_EACH(item, value) {
            if (kind == JSON_OBJECT)
                json_put_name(out, json_key(item));
            if (kind == JSON_OBJECT && is_credential(value, item))
                json_put_text(out, NULL, BLANK);
            else
                put_value(secrets, out, item, depth + 1);
        }
        buf_add_char(out, kind == JSON_ARRAY ? ']' : '}');
    }
}

void secrets_put(const struct secrets *secrets, struct buf *out, const char *key,
                 const json *value) {
    if (key)
        json_put_key(out, key);
    put_value(secrets, out, value, 0);
}

void secrets_free(struct secrets *secrets) {
    buf_free(&secrets->lines);
}
