#include "migrate/compare/secrets.h"

#include "json/copy.h"
#include "json/write.h"

#define REDACTED "[redacted]"

enum { MIN_KEY_LEN = 8, MIN_KEY_LEN_IN_ERROR = 4 };

/* A value is nested inside its line's object, and the whole line must stay within the parser's
 * depth limit. */
enum { MAX_DEPTH = JSON_MAX_DEPTH - 2 };

static void add_key(struct secrets *secrets, struct slice key) {
    buf_add(&secrets->lines, slice_trim(key));
    buf_add_char(&secrets->lines, '\n');
}

void secrets_add_headers(struct secrets *secrets, const struct headers *headers) {
    HEADERS_EACH(header, headers) {
        struct slice key = header.value;
        if (slice_contains_nocase(header.name, "authorization") && slice_contains(key, " "))
            slice_take_until(&key, ' '); /* the scheme */
        if (may_name_credential(header.name))
            add_key(secrets, key);
    }
}

void secrets_add_query(struct secrets *secrets, struct slice query) {
    while (query.size) {
        struct slice pair = slice_take_until(&query, '&');
        if (may_name_credential(slice_take_until(&pair, '=')))
            add_key(secrets, pair);
    }
}

static struct slice redact_key(struct arena *arena, struct slice text, struct slice key) {
    struct buf out = {0};
    for (const char *at; text.size && (at = memmem(text.data, text.size, key.data, key.size));) {
        size_t before = (size_t)(at - text.data);
        buf_add(&out, slice_head(text, before));
        buf_add_text(&out, REDACTED);
        text = slice_skip(text, before + key.size);
    }
    if (!out.size)
        return text;
    buf_add(&out, text);
    return arena_take(arena, &out);
}

struct slice secrets_redact(const struct secrets *secrets, struct arena *arena, struct slice text,
                            bool is_error) {
    for (struct slice keys = buf_slice(&secrets->lines); keys.size;) {
        struct slice key = slice_take_until(&keys, '\n');
        if (key.size >= (is_error ? MIN_KEY_LEN_IN_ERROR : MIN_KEY_LEN))
            text = redact_key(arena, text, key);
    }
    return text;
}

/* Whether the member is one in which MCP servers and gateways take keys. Only string values count,
 * so that a schema's property named "api_key" is kept. */
static bool is_credential(const json *object, const json *member) {
    static const char *const keys[] = {"authorization", "authorization_token", "api_key", NULL};
    struct slice name = json_key(member);
    if (slice_is(name, "headers"))
        return json_is(json_get(object, "type"), "mcp");
    return json_kind(member) == JSON_STRING && slice_is_among(name, keys);
}

static bool redact_value(const void *secrets, const json *value, const json *parent, size_t depth,
                         struct buf *out) {
    struct arena arena = {0};
    struct slice text = json_text(&arena, value);
    struct slice redacted = secrets_redact(secrets, &arena, text, false);
    if (json_kind(parent) == JSON_OBJECT && is_credential(parent, value))
        redacted = S(REDACTED);
    else if (depth == MAX_DEPTH && json_kind(value) >= JSON_ARRAY)
        redacted = S("[nested too deeply]");
    bool changed = !slice_equal(redacted, text);
    if (changed)
        json_put_string(out, NULL, redacted);
    arena_free(&arena);
    return changed;
}

void secrets_put(const struct secrets *secrets, struct buf *out, const char *key,
                 const json *value) {
    json_put_copy(out, key, value,
                  &(struct json_copier){.replace = redact_value, .context = secrets});
}

void secrets_free(struct secrets *secrets) {
    buf_free(&secrets->lines);
}
