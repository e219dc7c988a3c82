#include "json/write.h"

#include "base/utf8.h"
#include "json/scan.h"

static void add_code_unit(struct buf *out, unsigned unit) {
    buf_add_text(out, "\\u");
    buf_add_hex(out, (struct slice){(char[]){(char)(unit >> 8), (char)unit}, 2});
}

/* Escapes the quote, backslash, control character or invalid UTF-8 at the start of `text`. Returns
 * the number of input bytes consumed. */
static size_t add_escape(struct buf *out, struct slice text) {
    static const char letters[128] = {['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r',
                                      ['\t'] = 't', ['"'] = '"',  ['\\'] = '\\'};
    const unsigned char *b = (const unsigned char *)text.data;
    if (b[0] < 128 && letters[b[0]]) {
        buf_add(out, (struct slice){(char[]){'\\', letters[b[0]]}, 2});
    } else if (b[0] < 128) {
        add_code_unit(out, b[0]);
    } else if (text.size >= 3 && b[0] == 0xed && b[1] >> 5 == 5 && b[2] >> 6 == 2) {
        add_code_unit(out, 0xd000U | (b[1] & 0x3fU) << 6 | (b[2] & 0x3fU)); /* lone surrogate */
        return 3;
    } else {
        buf_add_text(out, UTF8_REPLACEMENT);
    }
    return 1;
}

/* How many leading bytes of `text` need no escaping. */
static size_t plain_size(struct slice text) {
    const char *at = text.data;
    const char *end = at + text.size;
    for (size_t size = 1; size && at < end; at += size) {
        if (!(*at & 0x80))
            at = skip_plain_ascii(at, end);
        size = at < end && *at & 0x80 ? utf8_char_size((struct slice){at, (size_t)(end - at)}) : 0;
    }
    return (size_t)(at - text.data);
}

void json_add_escaped(struct buf *out, struct slice text) {
    buf_reserve(out, text.size + text.size / 16 + 2);
    while (text.size) {
        struct slice plain = slice_head(text, plain_size(text));
        buf_add(out, plain);
        text = slice_skip(text, plain.size);
        if (text.size)
            text = slice_skip(text, add_escape(out, text));
    }
}

void json_put_string(struct buf *out, const char *key, struct slice text) {
    json_put_raw(out, key, S("\""));
    json_add_escaped(out, text);
    buf_add_char(out, '"');
}

void json_put_name(struct buf *out, struct slice name) {
    json_put_string(out, NULL, name);
    buf_add_char(out, ':');
}

void json_put_text(struct buf *out, const char *key, const char *text) {
    if (text)
        json_put_string(out, key, slice_of(text));
    else
        json_put_raw(out, key, S("null"));
}

void json_put_string_or_null(struct buf *out, const char *key, struct slice text) {
    if (text.size)
        json_put_string(out, key, text);
    else
        json_put_text(out, key, NULL);
}

void json_put_int(struct buf *out, const char *key, int64_t number) {
    json_put_key(out, key);
    buf_add_int(out, number);
}

void json_put_bool(struct buf *out, const char *key, bool truth) {
    json_put_raw(out, key, truth ? S("true") : S("false"));
}

void json_put_value(struct buf *out, const char *key, const json *value) {
    if (json_is_set(value))
        json_put_raw(out, key, json_raw(value));
}

void json_put_compact(struct buf *out, const char *key, const json *value) {
    struct slice raw = value ? json_raw(value) : S("null");
    const char *end = raw.data + raw.size;
    json_put_key(out, key);
    for (const char *at = raw.data, *after; at < end; at = after) {
        after = *at == '"' ? scan_string(at + 1, end).stop + 1 : at + 1;
        if ((unsigned char)*at > ' ')
            buf_add(out, (struct slice){at, (size_t)(after - at)});
    }
}

void json_put_members_except(struct buf *out, const json *object, const char *const *names) {
    JSON_EACH(member, object) {
        if (!slice_is_among(json_key(member), names)) {
            json_put_name(out, json_key(member));
            json_put_compact(out, NULL, member);
        }
    }
}
