#include "migrate/compare/features.h"

#include <math.h>

#include "base/hash.h"
#include "schema/equal.h"
#include "schema/path.h"
#include "schema/validate.h"

/* A text with more words than its limit is prose. The limits are for a label (a short answer such
 * as "spam"), for a label that ends like a sentence, and for a tool's argument. */
enum { MAX_LABEL_LEN = 4, MAX_SENTENCE_LABEL_LEN = 2, MAX_ARGUMENT_LEN = 8 };

/* Values that are not equal are at least this far apart. */
static const double MIN_TEXT_DISTANCE = 0.02;
static const double MIN_NUMBER_DISTANCE = 1e-5;

struct extractor {
    features *list;
    struct arena *arena;
    const json *request;
    size_t sample;
    struct buf scratch;
};

struct named_tool_call {
    struct slice name;
    const json *call;
    size_t order;
};

__attribute__((format(printf, 2, 3))) static struct slice format_text(struct extractor *extractor,
                                                                      const char *format, ...) {
    va_list args;
    va_start(args, format);
    buf_clear(&extractor->scratch);
    buf_vprintf(&extractor->scratch, format, args);
    va_end(args);
    return arena_copy(extractor->arena, buf_slice(&extractor->scratch));
}

/* Adds a feature whose values are either equal or wholly different. */
static struct feature *add(struct extractor *extractor, const struct feature *parent,
                           enum cause cause, struct slice step, struct slice text) {
    struct feature *feature = arena_alloc(extractor->arena, sizeof *feature);
    *feature = (struct feature){
        .key = hash_quick(hash_quick(parent ? parent->key : 0, slice_of(cause_name(cause))), step),
        .cause = cause,
        .parent = parent,
        .depth = parent ? parent->depth + 1 : 0,
        .sample = extractor->sample,
        .order = extractor->list->count,
        .step = step,
        .shown = text,
        .text = text,
    };
    VEC_PUSH(extractor->list, feature);
    return feature;
}

static void add_words(struct extractor *extractor, struct feature *feature) {
    struct slice text = slice_trim(feature->text);
    bool is_sentence = slice_ends_with(text, ".") || slice_ends_with(text, "!") ||
                       slice_ends_with(text, "?") || slice_ends_with(text, "。");
    size_t limit = feature->cause == CAUSE_TOOL_ARGUMENTS ? MAX_ARGUMENT_LEN
                   : is_sentence                          ? MAX_SENTENCE_LABEL_LEN
                                                          : MAX_LABEL_LEN;
    feature->prose = prose_of(extractor->arena, feature->text);
    feature->is_prose = feature->prose.length > limit;
}

static void add_value(struct extractor *extractor, const struct feature *parent, enum cause cause,
                      struct slice step, const json *value) {
    struct feature *feature = add(extractor, parent, cause, step, json_raw(value));
    feature->kind = json_kind(value);
    if (feature->kind == JSON_NUMBER)
        feature->number = value;
    if (feature->kind != JSON_BOOL)
        feature->text = json_text(extractor->arena, value);
    if (feature->kind == JSON_STRING)
        add_words(extractor, feature);
    size_t index = 0;
    JSON_EACH(item, value) {
        buf_clear(&extractor->scratch);
        if (feature->kind == JSON_ARRAY)
            path_enter_element(&extractor->scratch, index++);
        else
            path_enter_member(&extractor->scratch, json_key(item));
        step = arena_copy(extractor->arena, buf_slice(&extractor->scratch));
        add_value(extractor, feature, cause, step, item);
    }
}

static void add_schema_check(struct extractor *extractor, const struct feature *parent,
                             const json *schema, const json *document) {
    struct buf problem = {0};
    bool valid = schema_validate(schema, document, &problem);
    struct feature *feature =
        add(extractor, parent, CAUSE_JSON_SCHEMA, S(""), valid ? S("valid") : S("invalid"));
    feature->is_violation = !valid;
    if (!valid)
        feature->shown = format_text(extractor, "invalid: %s", buf_text(&problem));
    buf_free(&problem);
}

static bool asks_for_json(const json *request) {
    const json *type = json_get(json_get(request, "response_format"), "type");
    return json_is(type, "json_object") || json_is(type, "json_schema");
}

/* Adds content or tool arguments. `document` is `text` parsed as JSON, or NULL. JSON is compared by
 * value, and other text by wording. */
static void add_body(struct extractor *extractor, const struct feature *parent, struct slice step,
                     struct slice text, const json *document, const json *schema) {
    bool is_call = parent->cause == CAUSE_TOOL_NAME;
    struct feature *syntax =
        add(extractor, parent, CAUSE_JSON_SYNTAX, step, document ? S("JSON") : S("not JSON"));
    syntax->is_violation =
        !document && (is_call ? schema != NULL : asks_for_json(extractor->request));
    parent = syntax;
    if (!document) {
        add_words(extractor,
                  add(extractor, parent, is_call ? CAUSE_TOOL_ARGUMENTS : CAUSE_TEXT, S(""), text));
        return;
    }
    if (json_is_set(schema))
        add_schema_check(extractor, parent, schema, document);
    add_value(extractor, parent, is_call ? CAUSE_TOOL_ARGUMENTS : CAUSE_JSON_VALUE, S("$"),
              document);
}

static void add_text(struct extractor *extractor, const struct feature *parent, struct slice text) {
    struct feature *presence = add(extractor, parent, CAUSE_TEXT, S(""), S(""));
    presence->shown = text;
    const json *format = json_get(extractor->request, "response_format");
    const json *document = json_parse(extractor->arena, text, NULL);
    /* Unless JSON was asked for, a bare number or a quoted phrase is prose. */
    if (!asks_for_json(extractor->request) && json_kind(document) < JSON_ARRAY)
        document = NULL;
    add_body(extractor, presence, S(""), text, document,
             json_get(json_get(format, "json_schema"), "schema"));
}

static const json *parameters_of(struct extractor *extractor, struct slice name) {
    static const char *const lists[] = {"tools", "functions"};
    for (size_t at = 0; at < COUNT_OF(lists); at++) {
        JSON_EACH(tool, json_get(extractor->request, lists[at])) {
            const json *function = json_get(tool, "function") ? json_get(tool, "function") : tool;
            if (slice_equal(json_text(extractor->arena, json_get(function, "name")), name))
                return json_get(function, "parameters");
        }
    }
    return NULL;
}

static int by_name(const void *a, const void *b) {
    const struct named_tool_call *left = a;
    const struct named_tool_call *right = b;
    int order = strcmp(left->name.data, right->name.data);
    return order ? order : (left->order > right->order) - (left->order < right->order);
}

/* Sorts the calls by name, because a model calls different tools in no particular order. */
static void add_calls(struct extractor *extractor, const struct feature *parent,
                      const json *calls) {
    size_t count = 0;
    struct named_tool_call *sorted =
        arena_alloc(extractor->arena, json_count(calls) * sizeof *sorted);
    JSON_EACH(call, calls) {
        struct slice name = json_text(extractor->arena, json_get(call, "name"));
        sorted[count] = (struct named_tool_call){arena_copy(extractor->arena, name), call, count};
        count++;
    }
    qsort(sorted, count, sizeof *sorted, by_name);
    buf_clear(&extractor->scratch);
    for (size_t at = 0; at < count; at++)
        buf_printf(&extractor->scratch, "%s%s", at ? ", " : "", sorted[at].name.data);
    parent =
        add(extractor, parent, CAUSE_TOOL_NAME, S(""),
            count ? arena_copy(extractor->arena, buf_slice(&extractor->scratch)) : S("(no call)"));

    for (size_t at = 0, nth = 0; at < count; at++) {
        struct slice name = sorted[at].name;
        nth = at && slice_equal(name, sorted[at - 1].name) ? nth + 1 : 1;
        struct slice step = nth > 1 ? format_text(extractor, "%s#%zu ", name.data, nth)
                                    : format_text(extractor, "%s ", name.data);
        struct slice text = json_text(extractor->arena, json_get(sorted[at].call, "arguments"));
        add_body(extractor, parent, step, text, json_parse(extractor->arena, text, NULL),
                 parameters_of(extractor, name));
    }
}

static void add_choice(struct extractor *extractor, const struct feature *parent,
                       const json *choice) {
    struct slice refusal = json_text(extractor->arena, json_get(choice, "refusal"));
    const struct feature *refused =
        add(extractor, parent, CAUSE_REFUSAL, S(""), refusal.size ? S("refused") : S("answered"));
    add(extractor, parent, CAUSE_FINISH_REASON, S(""),
        json_text(extractor->arena, json_get(choice, "finish_reason")));
    add_calls(extractor, parent, json_get(choice, "tool_calls"));
    struct slice content = json_text(extractor->arena, json_get(choice, "content"));
    if (slice_trim(content).size)
        add_text(extractor, refused, content);
    if (refusal.size)
        add_words(extractor, add(extractor, refused, CAUSE_TEXT, S("refusal"), refusal));
}

static void add_reply(struct extractor *extractor, const json *reply) {
    if (!json_is_true(json_get(reply, "ok"))) {
        struct slice status =
            format_text(extractor, "%d", (int)json_int(json_get(reply, "status"), 0));
        struct slice why =
            json_text(extractor->arena, json_get(json_get(reply, "error"), "message"));
        add(extractor, NULL, CAUSE_STATUS, S(""), status)->shown =
            format_text(extractor, "%s: %.*s", status.data, SLICE_ARGS(why));
        return;
    }
    const struct feature *status = add(extractor, NULL, CAUSE_STATUS, S(""), S("ok"));
    const json *choices = json_get(reply, "choices");
    struct feature *count = add(extractor, status, CAUSE_CHOICES, S(""),
                                format_text(extractor, "%zu", json_count(choices)));
    count->shown =
        format_text(extractor, "%s choice%s", count->text.data, plural(json_count(choices)));
    size_t index = 0;
    JSON_EACH(choice, choices) {
        const struct feature *parent = status;
        if (index)
            parent = add(extractor, count, CAUSE_CHOICES,
                         format_text(extractor, "choice %zu ", index + 1), S("given"));
        add_choice(extractor, parent, choice);
        index++;
    }
}

void features_add(features *list, struct arena *arena, const json *request, const json *reply,
                  size_t sample) {
    struct extractor extractor = {
        .list = list, .arena = arena, .request = request, .sample = sample};
    add_reply(&extractor, reply);
    buf_free(&extractor.scratch);
}

static double number_distance(const json *a, const json *b) {
    if (json_equal(a, b))
        return 0;
    double left = json_number(a, 0);
    double right = json_number(b, 0);
    double share = fabs(left - right) / (fabs(left) + fabs(right));
    return fmax(share, MIN_NUMBER_DISTANCE); /* fmax() also replaces a NaN */
}

double feature_distance(const struct feature *a, const struct feature *b) {
    if (!a || !b)
        return a != b;
    if (a->kind != b->kind)
        return 1;
    if (a->number)
        return fmin(number_distance(a->number, b->number), 1);
    if (slice_equal(a->text, b->text))
        return 0;
    return fmax(prose_distance(&a->prose, &b->prose), MIN_TEXT_DISTANCE);
}

void feature_add_path(const struct feature *feature, struct buf *out) {
    if (feature->parent)
        feature_add_path(feature->parent, out);
    buf_add(out, feature->step);
}
