#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "json/json.h"
#include "json/node.h"
#include "json/scan.h"

enum { MAX_ESCAPE_LEN = 6 };

enum json_kind json_kind(const json *value) {
    return value ? node_kind(value) : JSON_MISSING;
}

const char *json_kind_name(enum json_kind kind) {
    static const char *const names[] = {"nothing",  "null",     "a boolean", "a number",
                                        "a string", "an array", "an object"};
    return names[kind];
}

bool json_is_set(const json *value) {
    return json_kind(value) > JSON_NULL;
}

bool json_is_empty(const json *value) {
    switch (json_kind(value)) {
    case JSON_BOOL:
    case JSON_NUMBER:
        return false;
    case JSON_STRING:
        return json_escaped(value).size == 0;
    default:
        return !json_first(value);
    }
}

bool json_is_true(const json *value) {
    return value && node_raw(value).data[0] == 't';
}

/* Not inlined, so that json_equals_text() stays small enough to be inlined. */
__attribute__((noinline)) static bool decodes_to(struct slice escaped, struct slice text) {
    if (escaped.size > text.size * MAX_ESCAPE_LEN)
        return false;
    struct arena arena = {0};
    bool same = slice_equal(json_unescape(&arena, escaped), text);
    arena_free(&arena);
    return same;
}

bool json_equals_text(const json *value, struct slice text) {
    if (json_kind(value) != JSON_STRING)
        return false;
    return node_has_escapes(value) ? decodes_to(json_escaped(value), text)
                                   : slice_equal(json_escaped(value), text);
}

const char *json_one_of(const json *value, const char *const *words) {
    while (*words && !json_is(value, *words))
        words++;
    return *words;
}

const json *json_member(const json *object, struct slice key) {
    if (json_kind(object) != JSON_OBJECT)
        return NULL;
    JSON_EACH(member, object)
        if (slice_equal(node_key(member), key))
            return member;
    return NULL;
}

const json *json_first(const json *container) {
    return container ? container->child : NULL;
}

const json *json_next(const json *item) {
    return item ? item->next : NULL;
}

size_t json_count(const json *container) {
    return (size_t)cJSON_GetArraySize(container);
}

struct slice json_key(const json *member) {
    return member ? node_key(member) : S("");
}

struct slice json_raw(const json *value) {
    return value ? node_raw(value) : S("");
}

struct slice json_escaped(const json *value) {
    if (json_kind(value) != JSON_STRING)
        return S("");
    struct slice raw = node_raw(value);
    return (struct slice){raw.data + 1, raw.size - 2};
}

bool json_has_optional_escapes(const json *value) {
    return value && value->type & NODE_HAS_OPTIONAL_ESCAPES;
}

struct slice json_text(struct arena *arena, const json *value) {
    struct slice escaped = json_escaped(value);
    return escaped.size && node_has_escapes(value) ? json_unescape(arena, escaped) : escaped;
}

static uint32_t read_hex4(const char *digits) {
    uint32_t code = 0;
    for (int at = 0; at < 4; at++)
        code = code << 4 | (uint32_t)((digits[at] & 15) + (digits[at] > '9' ? 9 : 0));
    return code;
}

/* Reads the \u escape at `*at`, and the second half of a surrogate pair if one follows. */
static uint32_t take_code_point(const char **at, const char *end) {
    uint32_t code = read_hex4(*at + 2);
    *at += MAX_ESCAPE_LEN;
    if (code >> 10 != 0xd800 >> 10 || end - *at < MAX_ESCAPE_LEN || memcmp(*at, "\\u", 2) != 0)
        return code;
    uint32_t low = read_hex4(*at + 2);
    if (low >> 10 != 0xdc00 >> 10)
        return code;
    *at += MAX_ESCAPE_LEN;
    return 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
}

/* Copies the bytes before the next escape, and returns their number. It may write further bytes
 * too, so `out` must have room for all of `text`. memchr() would be slower when escapes are close
 * together, as in a string that holds program code. */
static size_t copy_until_escape(char *out, struct slice text) {
    size_t at = 0;
#ifdef __SSE2__
    for (__m128i block; at + sizeof block <= text.size; at += sizeof block) {
        memcpy(&block, text.data + at, sizeof block);
        memcpy(out + at, &block, sizeof block);
        int escapes = _mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8('\\')));
        if (escapes)
            return at + (size_t)__builtin_ctz((unsigned)escapes);
    }
#endif
    for (; at < text.size && text.data[at] != '\\'; at++)
        out[at] = text.data[at];
    return at;
}

struct slice json_unescape(struct arena *arena, struct slice escaped) {
    static const char controls[128] = {['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r',
                                       ['t'] = '\t', ['"'] = '"',  ['/'] = '/',  ['\\'] = '\\'};
    if (escaped.size == 0 || !memchr(escaped.data, '\\', escaped.size))
        return escaped;
    char *text = arena_alloc(arena, escaped.size);
    char *out = text;
    const char *end = escaped.data + escaped.size;
    for (const char *at = escaped.data; at < end;) {
        if (*at != '\\') {
            size_t size = copy_until_escape(out, (struct slice){at, (size_t)(end - at)});
            out += size;
            at += size;
        } else if (at[1] == 'u') {
            out += utf8_encode(take_code_point(&at, end), out);
        } else {
            *out++ = controls[at[1] & 127];
            at += 2;
        }
    }
    return (struct slice){text, (size_t)(out - text)};
}

double json_number(const json *value, double otherwise) {
    if (json_kind(value) != JSON_NUMBER)
        return otherwise;
    char *digits = slice_dup(node_raw(value));
    double number = strtod(digits, NULL);
    alloc_free(digits);
    return number;
}

bool json_to_int(const json *value, int64_t *number) {
    struct slice text = json_raw(value);
    bool negative = slice_take_prefix(&text, "-");
    uint64_t digits = 0;
    if (slice_to_uint(text, &digits) && digits <= INT64_MAX) {
        *number = negative ? -(int64_t)digits : (int64_t)digits;
        return true;
    }
    double real = json_number(value, NAN);
    if (!(fabs(real) < 0x1p63) || real != trunc(real))
        return false;
    *number = (int64_t)real;
    return true;
}

int64_t json_int(const json *value, int64_t otherwise) {
    int64_t number = 0;
    return json_to_int(value, &number) ? number : otherwise;
}
