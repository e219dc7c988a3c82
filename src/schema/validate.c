#include "schema/validate.h"

#include <math.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "schema/dialect.h"
#include "schema/equal.h"
#include "schema/lookup.h"
#include "schema/path.h"
#include "schema/pattern.h"

enum { MAX_DEPTH = 4 * JSON_MAX_DEPTH };

/* The budget of a validation is BASE_STEPS + STEPS_PER_BYTE * (the value's size). Checking a
 * keyword costs one step, plus one for every BYTES_PER_STEP bytes of text that the check reads. */
enum { BASE_STEPS = 1000000, STEPS_PER_BYTE = 100, REF_STEPS = 20, BYTES_PER_STEP = 8 };

struct validation {
    const json *root;
    struct lookup lookup;
    struct map *enums;   /* for each enum, the set of its values' canonical forms */
    struct map *results; /* for each target of a "$ref", the result for each value */
    struct buf path;
    struct buf scratch;
    struct arena decoded; /* strings that one keyword's check has decoded; freed after the check */
    struct buf *why;      /* receives the first problem; NULL while alternatives are tried */
    size_t depth;
    int64_t steps_left;
    int64_t pattern_steps_left; /* a separate budget, so slow patterns starve no other check */
};

static bool satisfies(struct validation *v, const json *schema, const json *value);

__attribute__((format(printf, 2, 3))) static bool fail(struct validation *v, const char *format,
                                                       ...) {
    if (!v->why)
        return false;
    buf_printf(v->why, "$%s: ", buf_text(&v->path));
    va_list args;
    va_start(args, format);
    buf_vprintf(v->why, format, args);
    va_end(args);
    return false;
}

static void charge_for_reading(struct validation *v, const json *value) {
    v->steps_left -= (int64_t)json_raw(value).size / BYTES_PER_STEP;
}

static bool is_of_type(const json *value, const json *type) {
    return json_is(type, type_name(json_kind(value))) ||
           (json_is(type, "integer") && json_is_whole(value));
}

static bool check_type(struct validation *v, const json *types, const json *value) {
    v->steps_left -= (int64_t)json_count(types);
    JSON_EACH(type, types)
        if (is_of_type(value, type))
            return true;
    struct slice name = json_first(types) ? json_raw(types) : json_escaped(types);
    return is_of_type(value, types) ||
           fail(v, "expected %.*s, not %s", SLICE_ARGS(name), json_kind_name(json_kind(value)));
}

static struct slice canonical(struct validation *v, const json *value) {
    buf_clear(&v->scratch);
    json_add_canonical(&v->scratch, value);
    charge_for_reading(v, value);
    return buf_slice(&v->scratch);
}

static bool check_enum(struct validation *v, const json *options, const json *value) {
    struct arena *arena = &v->lookup.arena;
    struct map **set = node_slot(&v->lookup, &v->enums, options, sizeof(struct map *));
    JSON_EACH(option, *set ? NULL : options)
        map_insert(set, arena, 0, arena_copy(arena, canonical(v, option)), 0);
    return map_find(*set, 0, canonical(v, value)) || fail(v, "not in the enum");
}

static bool check_const(struct validation *v, const json *constant, const json *value) {
    charge_for_reading(v, constant);
    charge_for_reading(v, value);
    return json_equal(constant, value) || fail(v, "not the constant that the schema names");
}

static bool check_any_of(struct validation *v, const json *options, const json *value) {
    struct buf *why = v->why;
    v->why = NULL;
    const json *option = json_first(options);
    while (option && !satisfies(v, option, value))
        option = json_next(option);
    v->why = why;
    return option || fail(v, "matches none of %.*s", SLICE_ARGS(json_key(options)));
}

static bool check_all_of(struct validation *v, const json *parts, const json *value) {
    JSON_EACH(part, parts)
        if (!satisfies(v, part, value))
            return false;
    return true;
}

/* Caches the result for each pair of target and value; otherwise alternatives that share a target
 * would take exponential time. The result is HOLDS while it is being computed, so that a cycle of
 * references counts as valid. */
static bool check_ref(struct validation *v, const json *ref, const json *value) {
    const json *target = lookup_ref(&v->lookup, v->root, ref);
    struct map **results = node_slot(&v->lookup, &v->results, target, sizeof(struct map *));
    enum { UNKNOWN, HOLDS, FAILS } *result = node_slot(&v->lookup, results, value, sizeof *result);
    if (*result == UNKNOWN || (*result == FAILS && v->why)) {
        v->steps_left -= REF_STEPS;
        *result = HOLDS;
        *result = satisfies(v, target, value) ? HOLDS : FAILS;
    }
    return *result == HOLDS;
}

static bool check_required(struct validation *v, const json *names, const json *object) {
    JSON_EACH(name, names) {
        v->steps_left--;
        charge_for_reading(v, name);
        if (!lookup_name(&v->lookup, object, json_text(&v->decoded, name)))
            return fail(v, "lacks %.*s", SLICE_ARGS(json_raw(name)));
    }
    return true;
}

static bool check_members(struct validation *v, const json *schema, const json *object) {
    const json *properties = json_get(schema, "properties");
    const json *others =
        json_get(schema, "patternProperties") ? NULL : json_get(schema, "additionalProperties");
    bool holds = true;
    for (const json *member = json_first(object); member && holds; member = json_next(member)) {
        const json *property = lookup_name(&v->lookup, properties, json_key(member));
        size_t outside = path_enter_member(&v->path, json_key(member));
        holds = satisfies(v, property ? property : others, member);
        v->path.size = outside;
    }
    return holds;
}

static bool check_items(struct validation *v, const json *schema, const json *array) {
    const json *positional = json_first(json_get(schema, "prefixItems"));
    const json *others = json_get(schema, "items");
    bool holds = true;
    size_t index = 0;
    for (const json *item = json_first(array); item && holds; item = json_next(item)) {
        size_t outside = path_enter_element(&v->path, index++);
        holds = satisfies(v, positional ? positional : others, item);
        positional = positional ? json_next(positional) : NULL;
        v->path.size = outside;
    }
    return holds;
}

/* The quantity that a minimum or maximum limits: a number's value, or a string's or array's
 * length. */
static double magnitude(struct validation *v, const json *value) {
    v->steps_left -= (int64_t)json_raw(value).size / 64;
    return json_kind(value) == JSON_ARRAY
               ? (double)json_count(value)
               : json_number(value, (double)utf8_count(json_text(&v->decoded, value)));
}

static bool fail_constraint(struct validation *v, const json *keyword) {
    return fail(v, "breaks %.*s %.*s", SLICE_ARGS(json_key(keyword)),
                SLICE_ARGS(json_raw(keyword)));
}

static bool check_bound(struct validation *v, const json *bound, const json *value) {
    struct slice name = json_key(bound);
    bool exclusive = slice_take_prefix(&name, "exclusive");
    double excess = magnitude(v, value) - json_number(bound, NAN);
    if (slice_is_nocase(slice_head(name, 3), "min"))
        excess = -excess;
    return !(excess > 0 || (exclusive && excess == 0)) || fail_constraint(v, bound);
}

static bool check_multiple(struct validation *v, const json *step, const json *value) {
    /* Allows for rounding: in doubles, 0.3 / 0.1 is a little less than 3. */
    double times = json_number(value, 0) / json_number(step, NAN);
    return !(fabs(times - round(times)) > 1e-14 * fabs(times)) || fail_constraint(v, step);
}

static bool check_pattern(struct validation *v, const json *keyword, const json *value) {
    int64_t *steps = &v->pattern_steps_left;
    if (*steps < 0)
        return true;
    struct slice text = json_text(&v->decoded, value);
    *steps -= (int64_t)text.size;
    bool allowed = slice_is(json_key(keyword), "format")
                       ? format_allows(keyword, text, steps)
                       : pattern_allows(json_text(&v->decoded, keyword), text, steps);
    return allowed || fail_constraint(v, keyword);
}

static const struct keyword {
    const char *name;
    enum json_kind applies_to; /* JSON_MISSING means any kind of value */
    bool (*check)(struct validation *v, const json *keyword, const json *value);
} keywords[] = {
    {"type", JSON_MISSING, check_type},
    {"enum", JSON_MISSING, check_enum},
    {"const", JSON_MISSING, check_const},
    {"$ref", JSON_MISSING, check_ref},
    {"anyOf", JSON_MISSING, check_any_of},
    {"oneOf", JSON_MISSING, check_any_of},
    {"allOf", JSON_MISSING, check_all_of},
    {"required", JSON_OBJECT, check_required},
    {"minItems", JSON_ARRAY, check_bound},
    {"maxItems", JSON_ARRAY, check_bound},
    {"minLength", JSON_STRING, check_bound},
    {"maxLength", JSON_STRING, check_bound},
    {"pattern", JSON_STRING, check_pattern},
    {"format", JSON_STRING, check_pattern},
    {"minimum", JSON_NUMBER, check_bound},
    {"maximum", JSON_NUMBER, check_bound},
    {"exclusiveMinimum", JSON_NUMBER, check_bound},
    {"exclusiveMaximum", JSON_NUMBER, check_bound},
    {"multipleOf", JSON_NUMBER, check_multiple},
};

static bool check_keyword(struct validation *v, const json *keyword, const json *value) {
    v->steps_left--;
    if (!json_is_set(keyword) && !slice_is(json_key(keyword), "const"))
        return true;
    for (const struct keyword *k = keywords; k < keywords + COUNT_OF(keywords); k++) {
        if (slice_is(json_key(keyword), k->name) &&
            (k->applies_to == JSON_MISSING || k->applies_to == json_kind(value))) {
            if (json_kind(keyword) < JSON_ARRAY)
                charge_for_reading(v, keyword);
            bool holds = k->check(v, keyword, value);
            arena_free(&v->decoded);
            return holds;
        }
    }
    return true;
}

static bool satisfies(struct validation *v, const json *schema, const json *value) {
    if (json_kind(schema) == JSON_BOOL)
        return json_is_true(schema) || fail(v, "not allowed by the schema");
    if (--v->steps_left < 0 || v->depth == MAX_DEPTH || json_kind(schema) != JSON_OBJECT)
        return true;
    v->depth++;
    bool holds = true;
    for (const json *keyword = json_first(schema); keyword && holds; keyword = json_next(keyword))
        holds = check_keyword(v, keyword, value);
    if (holds && json_kind(value) == JSON_OBJECT)
        holds = check_members(v, schema, value);
    if (holds && json_kind(value) == JSON_ARRAY)
        holds = check_items(v, schema, value);
    v->depth--;
    return holds;
}

bool schema_validate(const json *schema, const json *value, struct buf *why) {
    int64_t steps = BASE_STEPS + STEPS_PER_BYTE * (int64_t)json_raw(value).size;
    struct validation v = {
        .root = schema, .why = why, .steps_left = steps, .pattern_steps_left = steps};
    bool holds = satisfies(&v, schema, value);
    lookup_free(&v.lookup);
    buf_free(&v.path);
    buf_free(&v.scratch);
    return holds;
}
