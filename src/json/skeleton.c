#include "json/skeleton.h"

#include <limits.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "json/node.h"
#include "json/scan.h"

/* Memory is claimed from the budget for a batch of values at a time. The first batch is free. */
enum { VALUES_PER_BATCH = 4000, BYTES_PER_VALUE = 128 };

/* The state that changes at each token. Its address never leaves this file, so the compiler can
 * keep it in registers. */
struct pass {
    const char *source;
    const char *at;
    const char *end;
    char *out;
    size_t count;
    size_t values_left;  /* the values still allowed in the current batch */
    size_t later_values; /* values that the limit allows after this batch */
    struct claim *memory;
    size_t claimed;
    size_t depth;
    uint32_t *open; /* the spans of the containers not yet closed */
    struct skeleton *skeleton;
};

/* The result of a function that consumes a token: NULL on success, or else a phrase that describes
 * the error at `pass->at`. */
typedef const char *fault;

void skeleton_free(struct skeleton *skeleton) {
    if (skeleton->spans != skeleton->first_spans) {
        alloc_free(skeleton->spans);
        alloc_free(skeleton->text);
    }
}

/* Enlarges the storage, keeping the first `used` bytes of text. Returns the position after those
 * bytes in the new text. */
static char *grow(struct skeleton *skeleton, size_t used) {
    size_t capacity = skeleton->capacity * 4;
    struct span *spans = alloc_bytes(capacity * sizeof *spans);
    char *text = alloc_bytes((capacity + 1) * MAX_TEXT_PER_SPAN);
    memcpy(spans, skeleton->spans, skeleton->capacity * sizeof *spans);
    memcpy(text, skeleton->text, used);
    skeleton_free(skeleton);
    skeleton->spans = spans;
    skeleton->text = text;
    skeleton->capacity = capacity;
    return text + used;
}

ALWAYS_INLINE void add_span(struct pass *pass, const char *start, const char *end, unsigned type,
                            struct slice placeholder) {
    struct skeleton *skeleton = pass->skeleton;
    if (__builtin_expect(pass->count == skeleton->capacity, 0))
        pass->out = grow(skeleton, (size_t)(pass->out - skeleton->text));
    skeleton->spans[pass->count++] =
        (struct span){(uint32_t)(start - pass->source), (uint32_t)(end - start), type};
    memcpy(pass->out, placeholder.data, placeholder.size);
    pass->out += placeholder.size;
}

ALWAYS_INLINE void start_batch(struct pass *pass) {
    pass->values_left = MIN(pass->later_values, VALUES_PER_BATCH);
    pass->later_values -= pass->values_left;
}

ALWAYS_INLINE fault add_value(struct pass *pass, const char *end, unsigned type,
                              struct slice placeholder) {
    if (__builtin_expect(pass->values_left == 0, 0)) {
        if (pass->later_values == 0)
            return JSON_TOO_MANY_VALUES;
        start_batch(pass);
        pass->claimed += pass->values_left * BYTES_PER_VALUE;
        if (pass->memory && !claim_try(pass->memory, pass->claimed))
            return JSON_OVER_BUDGET;
    }
    pass->values_left--;
    add_span(pass, pass->at, end, type, placeholder);
    pass->at = end;
    return NULL;
}

ALWAYS_INLINE const char *skip_space(const char *at, const char *end) {
    while (at < end && (unsigned char)*at <= ' ' &&
           (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

ALWAYS_INLINE fault take_string(struct pass *pass) {
    struct string_scan scan = scan_string(pass->at + 1, pass->end);
    if (scan.fault) {
        pass->at = scan.stop;
        return scan.fault;
    }
    unsigned type = JSON_STRING | scan.escapes * NODE_HAS_ESCAPES;
    const char *after = skip_space(scan.stop + 1, pass->end);
    if (after == pass->end || *after != ':')
        return add_value(pass, scan.stop + 1, type, S("null"));
    if (pass->count && pass->out[-1] == ':')
        return "unexpected colon";
    add_span(pass, pass->at + 1, scan.stop, type, S("\"\":"));
    pass->at = after + 1;
    return NULL;
}

/* Returns the position after the digits at `start`, or NULL if there are none. */
static const char *skip_digits(const char *start, const char *end) {
    const char *at = start;
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at > start ? at : NULL;
}

static const char *skip_number(const char *start, const char *end) {
    const char *first = start + (*start == '-');
    const char *at = skip_digits(first, end);
    if (at && *first == '0' && at > first + 1)
        return NULL;
    if (at && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at && at < end && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-')), end);
    return at;
}

ALWAYS_INLINE fault take_word(struct pass *pass, struct slice word, enum json_kind kind) {
    if ((size_t)(pass->end - pass->at) < word.size || memcmp(pass->at, word.data, word.size) != 0)
        return "unexpected character";
    return add_value(pass, pass->at + word.size, kind, S("null"));
}

ALWAYS_INLINE fault open_container(struct pass *pass, enum json_kind kind, struct slice bracket) {
    if (pass->depth == JSON_MAX_DEPTH)
        return JSON_TOO_DEEP;
    pass->open[pass->depth++] = (uint32_t)pass->count;
    return add_value(pass, pass->at + 1, kind, bracket);
}

ALWAYS_INLINE fault close_container(struct pass *pass) {
    if (pass->depth == 0)
        return "unexpected closing bracket";
    struct span *span = &pass->skeleton->spans[pass->open[--pass->depth]];
    *pass->out++ = *pass->at++;
    span->size = (uint32_t)(pass->at - pass->source) - span->start;
    return NULL;
}

ALWAYS_INLINE fault take_comma(struct pass *pass) {
    if (pass->count == 0 || pass->out[-1] == ',' || pass->out[-1] == ':')
        return "unexpected comma";
    *pass->out++ = *pass->at++;
    return NULL;
}

ALWAYS_INLINE fault take_token(struct pass *pass) {
    char first = *pass->at;
    if (first == '"')
        return take_string(pass);
    if (first == ',')
        return take_comma(pass);
    if (first == '}' || first == ']')
        return close_container(pass);
    if (first == '{')
        return open_container(pass, JSON_OBJECT, S("{"));
    if (first == '[')
        return open_container(pass, JSON_ARRAY, S("["));
    if (first == 'n')
        return take_word(pass, S("null"), JSON_NULL);
    if (first == 't')
        return take_word(pass, S("true"), JSON_BOOL);
    if (first == 'f')
        return take_word(pass, S("false"), JSON_BOOL);
    if (first != '-' && (first < '0' || first > '9'))
        return "unexpected character";
    const char *end = skip_number(pass->at, pass->end);
    return end ? add_value(pass, end, JSON_NUMBER, S("null")) : "invalid number";
}

bool skeleton_build(struct skeleton *skeleton, struct slice source, size_t max_values,
                    struct claim *memory, struct json_error *error) {
    uint32_t open[JSON_MAX_DEPTH];
    skeleton->text = skeleton->first_text;
    skeleton->spans = skeleton->first_spans;
    skeleton->capacity = INLINE_SPANS;
    struct pass pass = {.source = source.data,
                        .at = source.data + (source.size - utf8_skip_bom(source).size),
                        .end = source.data + source.size,
                        .out = skeleton->text,
                        .later_values = max_values,
                        .memory = memory,
                        .claimed = memory ? memory->size : 0,
                        .open = open,
                        .skeleton = skeleton};
    start_batch(&pass);
    fault cause = source.size > INT_MAX ? "document too large" : NULL;
    while (!cause && (pass.at = skip_space(pass.at, pass.end)) < pass.end)
        cause = take_token(&pass);
    if (!cause && (pass.count == 0 || pass.depth > 0))
        cause = pass.count ? "unexpected end" : "empty document";
    *pass.out = '\0';
    skeleton->size = (size_t)(pass.out - skeleton->text);
    *error = (struct json_error){cause, (size_t)(pass.at - source.data)};
    return !cause;
}

size_t skeleton_locate(const struct skeleton *skeleton, const char *stop) {
    size_t begun = 0;
    for (const char *at = skeleton->text; at <= stop && *at; at++)
        begun += *at == 'n' || *at == '{' || *at == '[' || (at[0] == '"' && at[1] == '"');
    return begun ? skeleton->spans[begun - 1].start : 0;
}

/* Every value but the outermost follows a comma or is the first in its container. */
size_t json_estimate_values(struct slice text) {
    size_t count = 1;
    char previous = 0;
    for (size_t at = 0; at < text.size; previous = text.data[at++]) {
        char c = text.data[at];
        count += c == ',' || c == '[' || c == '{';
        count -= (c == ']' && previous == '[') || (c == '}' && previous == '{');
        if (c != '"')
            continue;
        struct string_scan scan = scan_string(text.data + at + 1, text.data + text.size);
        if (scan.fault)
            break;
        at = (size_t)(scan.stop - text.data);
    }
    return count;
}

size_t json_memory_needed(struct slice text) {
    return text.size + json_estimate_values(text) * BYTES_PER_VALUE;
}
