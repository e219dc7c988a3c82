/* cJSON rounds numbers, cuts strings at \u0000, rejects half an emoji and copies every byte. So it
 * is given only a skeleton, in which each key is "" and each scalar is null; it checks the grammar
 * and builds the tree, and then each node is pointed at its place in the source. */
#include <ctype.h>
#include <limits.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/utf8.h"
#include "json/json.h"
#include "json/node.h"
#include "json/scan.h"

/* Where a key or value lies in the source. They are listed in the order in which they begin. */
struct span {
    uint32_t start;
    uint32_t size : 31;
    uint32_t has_escapes : 1;
};

struct skeleton {
    struct slice source;
    struct buf text;
    struct span *spans;
    size_t count;
    size_t capacity;
    size_t values_left;
    size_t depth;
    uint32_t open[JSON_MAX_DEPTH]; /* the spans of the containers not yet closed */
    struct json_error error;
};

static _Thread_local struct arena *parsing_into;

static void *allocate_node(size_t size) {
    return arena_alloc(parsing_into, size);
}

static void keep_node(void *node) {
    (void)node;
}

static void install_hooks(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate_node, keep_node});
}

static const char *fail(struct skeleton *s, const char *at, const char *cause) {
    s->error = (struct json_error){cause, (size_t)(at - s->source.data)};
    return NULL;
}

static void add_span(struct skeleton *s, const char *start, const char *end, bool has_escapes) {
    if (s->count == s->capacity) {
        s->capacity = s->count ? s->count * 4 : 128;
        s->spans = alloc_resize(s->spans, s->capacity * sizeof *s->spans);
    }
    s->spans[s->count++] = (struct span){(uint32_t)(start - s->source.data),
                                         (uint32_t)(end - start) & INT_MAX, has_escapes};
}

static const char *add_value(struct skeleton *s, const char *start, const char *end,
                             struct slice stand_in) {
    if (s->values_left-- == 0)
        return fail(s, start, "too many values");
    add_span(s, start, end, false);
    buf_add(&s->text, stand_in);
    return end;
}

static const char *skip_space(const char *at, const char *end) {
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

static const char *take_string(struct skeleton *s, const char *start, const char *end) {
    struct string_scan scan = scan_string(start + 1, end);
    if (scan.fault)
        return fail(s, scan.stop, scan.fault);
    const char *after = skip_space(scan.stop + 1, end);
    if (after == end || *after != ':')
        return add_value(s, start, scan.stop + 1, S("null"));
    if (s->text.size && s->text.data[s->text.size - 1] == ':')
        return fail(s, after, "unexpected colon");
    add_span(s, start + 1, scan.stop, scan.has_escapes);
    buf_add(&s->text, S("\"\":"));
    return after + 1;
}

/* Returns NULL if there is no digit. */
static const char *skip_digits(const char *start, const char *end) {
    const char *at = start;
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at > start ? at : NULL;
}

static const char *take_number(struct skeleton *s, const char *start, const char *end) {
    const char *first = start + (*start == '-');
    const char *at = skip_digits(first, end);
    if (at && *first == '0' && at > first + 1)
        at = NULL;
    if (at && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at && at < end && tolower((unsigned char)*at) == 'e')
        at = skip_digits(at + 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-')), end);
    return at ? add_value(s, start, at, S("null")) : fail(s, start, "invalid number");
}

static const char *take_word(struct skeleton *s, const char *at, const char *end,
                             struct slice word) {
    if (!slice_equal(slice_head((struct slice){at, (size_t)(end - at)}, word.size), word))
        return fail(s, at, "unexpected character");
    return add_value(s, at, at + word.size, S("null"));
}

static const char *open_container(struct skeleton *s, const char *at) {
    if (s->depth == JSON_MAX_DEPTH)
        return fail(s, at, "nesting too deep");
    s->open[s->depth++] = (uint32_t)s->count;
    return add_value(s, at, at + 1, (struct slice){at, 1});
}

static const char *close_container(struct skeleton *s, const char *at) {
    if (s->depth == 0)
        return fail(s, at, "unexpected closing bracket");
    struct span *span = &s->spans[s->open[--s->depth]];
    span->size = ((uint32_t)(at + 1 - s->source.data) - span->start) & INT_MAX;
    buf_add_char(&s->text, *at);
    return at + 1;
}

static const char *take_comma(struct skeleton *s, const char *at) {
    if (s->text.size == 0 || s->text.data[s->text.size - 1] == ',' ||
        s->text.data[s->text.size - 1] == ':')
        return fail(s, at, "unexpected comma");
    buf_add_char(&s->text, ',');
    return at + 1;
}

/* Returns where the next token may start, or NULL after a failure. */
static const char *take_token(struct skeleton *s, const char *at, const char *end) {
    switch (*at) {
    case '"':
        return take_string(s, at, end);
    case ',':
        return take_comma(s, at);
    case '{':
    case '[':
        return open_container(s, at);
    case '}':
    case ']':
        return close_container(s, at);
    case 't':
        return take_word(s, at, end, S("true"));
    case 'f':
        return take_word(s, at, end, S("false"));
    case 'n':
        return take_word(s, at, end, S("null"));
    default:
        if (*at == '-' || (*at >= '0' && *at <= '9'))
            return take_number(s, at, end);
        return fail(s, at, "unexpected character");
    }
}

static bool build_skeleton(struct skeleton *s) {
    const char *at = s->source.data;
    const char *end = at + s->source.size;
    if (s->source.size > INT_MAX)
        return fail(s, at, "document too large");
    if (slice_starts_with(s->source, UTF8_BOM))
        at += strlen(UTF8_BOM);
    buf_reserve(&s->text, 1000);
    while ((at = skip_space(at, end)) < end)
        if (!(at = take_token(s, at, end)))
            return false;
    if (s->count == 0 || s->depth > 0)
        return fail(s, end, s->count ? "unexpected end" : "empty document");
    return true;
}

/* Finds the source of the last token that begins at or before `stop` in the skeleton. */
static void fail_near(struct skeleton *s, const char *stop) {
    size_t begun = 0;
    for (const char *at = s->text.data; at <= stop && *at; at++)
        begun += *at == 'n' || *at == '{' || *at == '[' || (at[0] == '"' && at[1] == '"');
    fail(s, s->source.data + (begun ? s->spans[begun - 1].start : 0),
         "missing or misplaced punctuation");
}

static const struct span *attach(cJSON *node, const struct span *span, const char *source,
                                 struct arena *arena) {
    node_set_raw(node, (struct slice){source + span->start, span->size});
    span++;
    for (cJSON *child = node->child; child; child = child->next) {
        if (child->string) {
            struct slice key = {source + span->start, span->size};
            node_set_key(child, span->has_escapes ? json_unescape(arena, key) : key);
            span++;
        }
        span = attach(child, span, source, arena);
    }
    return span;
}

static cJSON *parse_skeleton(struct skeleton *s, struct arena *arena) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_hooks);
    parsing_into = arena;
    const char *stop = NULL;
    const char *text = buf_text(&s->text);
    cJSON *root = cJSON_ParseWithLengthOpts(text, s->text.size + 1, &stop, true);
    if (root)
        attach(root, s->spans, s->source.data, arena);
    else
        fail_near(s, stop);
    return root;
}

const json *json_parse_within(struct arena *arena, struct slice text, size_t max_values,
                              struct json_error *error) {
    struct skeleton s = {.source = text.size ? text : S(""), .values_left = max_values};
    const json *root = build_skeleton(&s) ? parse_skeleton(&s, arena) : NULL;
    if (!root && error)
        *error = s.error;
    buf_free(&s.text);
    free(s.spans);
    return root;
}

const json *json_parse(struct arena *arena, struct slice text, struct json_error *error) {
    return json_parse_within(arena, text, JSON_MAX_VALUES, error);
}
