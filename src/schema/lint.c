#include "schema/lint.h"

#include "base/utf8.h"
#include "schema/depth.h"
#include "schema/dialect.h"
#include "schema/lookup.h"
#include "schema/path.h"
#include "schema/pattern.h"

enum {
    MAX_PROPERTIES = 5000,
    MAX_CHARACTERS = 120000,
    MAX_ENUM_VALUES = 1000,
    LONG_ENUM = 250,
    MAX_LONG_ENUM_CHARACTERS = 15000,
    MAX_QUOTE_LEN = 100,
};

struct lint_rule {
    bool is_error;
    const char *name;
    const char *remedy;
};

/* clang-format off */
static const struct lint_rule
    ROOT = {true, "root-object", "Wrap the schema in an object with one property"},
    MALFORMED = {true, "malformed", "Correct the value, which is not valid JSON Schema"},
    UNTYPED = {true, "missing-type", "Add a \"type\", or an \"anyOf\" of several types"},
    IMPLIED = {false, "implied", "Add the missing keyword"},
    OPEN = {true, "additional-properties", "Set \"additionalProperties\": false"},
    MAP = {true, "additional-properties",
           "Set it to false, and write the map as an array of objects with a key and a value"},
    OPTIONAL = {true, "not-required",
                "Add it to \"required\"; to keep it optional, make it nullable: \"type\": [..., \"null\"]"},
    REQUIRED_UNKNOWN = {true, "required-unknown", "Remove it from \"required\", or add it to \"properties\""},
    NO_ITEMS = {true, "missing-items", "Give \"items\" one schema for all the elements"},
    BAD_REF = {true, "bad-ref", "Refer to a place in this schema, as in \"#/$defs/name\""},
    REF_SIBLINGS = {true, "ref-siblings", "Move the reference into \"anyOf\": [{\"$ref\": ...}]"},
    ONE_OF = {true, "unsupported-keyword", "Use \"anyOf\""},
    ALL_OF = {true, "unsupported-keyword", "Merge its parts into one schema"},
    UNSUPPORTED = {true, "unsupported-keyword",
                   "Remove the keyword, and check the constraint in your application"},
    FORMAT = {true, "unsupported-format", "Remove it, or use \"pattern\""},
    LOOKAROUND = {true, "pattern-lookaround", "Write it without (?=, (?!, (?<= and (?<!, or remove it"},
    LITERAL = {true, "bad-literal", "Remove that character, or list the values in \"description\""},
    NULLABLE = {false, "unknown-keyword", "Allow null in the type: \"type\": [..., \"null\"]"},
    UNKNOWN = {false, "unknown-keyword", "Remove it, or say it in \"description\""},
    TOO_LARGE = {true, "size-limit", "Split the schema, or shorten it"},
    TOO_DEEP = {true, "depth-limit", "Flatten the schema"},
    MAYBE_TOO_DEEP = {false, "depth-limit", "Flatten the schema if the upstream rejects it"};
/* clang-format on */

struct lint {
    const json *root;
    bool fine_tuned;
    struct problem_listener listener;
    struct lookup lookup;
    struct buf path;
    size_t properties;
    size_t characters;
    size_t enum_values;
};

static void lint_schema(struct lint *lint, const json *schema);

__attribute__((format(printf, 3, 4))) static void
report(struct lint *lint, const struct lint_rule *rule, const char *format, ...) {
    struct buf message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    struct schema_problem problem = {rule->is_error, rule->name, buf_text(&lint->path),
                                     buf_text(&message), rule->remedy};
    lint->listener.on_problem(lint->listener.context, &problem);
    buf_free(&message);
}

static struct slice quoted(const json *value) {
    return utf8_head(json_raw(value), MAX_QUOTE_LEN);
}

static bool expect(struct lint *lint, const json *value, enum json_kind kind) {
    if (json_kind(value) != kind)
        report(lint, &MALFORMED, "must be %s, not %s", json_kind_name(kind),
               json_kind_name(json_kind(value)));
    return json_kind(value) == kind;
}

static size_t characters_in(struct lint *lint, const json *value) {
    return utf8_count(json_text(&lint->lookup.arena, value));
}

static void lint_limit(struct lint *lint, size_t count, size_t limit, const char *what) {
    if (count > limit)
        report(lint, &TOO_LARGE, "%zu %s; the limit is %zu", count, what, limit);
}

static void lint_type_name(struct lint *lint, const json *type) {
    for (enum json_kind kind = JSON_NULL; kind <= JSON_OBJECT; kind++)
        if (json_is(type, type_name(kind)))
            return;
    if (!json_is(type, "integer"))
        report(lint, &MALFORMED, "%.*s is not a type", SLICE_ARGS(quoted(type)));
}

static void lint_type(struct lint *lint, const json *types) {
    if (json_kind(types) == JSON_ARRAY && json_first(types))
        JSON_EACH(type, types)
            lint_type_name(lint, type);
    else
        lint_type_name(lint, types);
}

static void lint_enum(struct lint *lint, const json *values) {
    size_t characters = 0;
    JSON_EACH(value, values)
        characters += characters_in(lint, value);
    lint->enum_values += json_count(values);
    lint->characters += characters;
    if (json_count(values) > LONG_ENUM)
        lint_limit(lint, characters, MAX_LONG_ENUM_CHARACTERS,
                   "characters in an enum of over 250 values");
}

/* Lints each member of "properties" or "$defs". `owner` is the schema that has the properties; NULL
 * for "$defs". */
static void lint_named(struct lint *lint, const json *schemas, const json *owner) {
    const json *required = lookup_name(&lint->lookup, owner, S("required"));
    JSON_EACH(schema, schemas) {
        size_t outside = path_enter_member(&lint->path, json_key(schema));
        lint->characters += utf8_count(json_key(schema));
        lint->properties += owner != NULL;
        if (owner && !lookup_name(&lint->lookup, required, json_key(schema)))
            report(lint, &OPTIONAL, "this property is missing from \"required\"");
        lint_schema(lint, schema);
        lint->path.size = outside;
    }
}

static void lint_listed(struct lint *lint, const json *schemas) {
    size_t index = 0;
    JSON_EACH(schema, schemas) {
        size_t outside = path_enter_element(&lint->path, index++);
        lint_schema(lint, schema);
        lint->path.size = outside;
    }
}

static void lint_required(struct lint *lint, const json *names, const json *properties) {
    JSON_EACH(name, names)
        if (json_kind(name) != JSON_STRING ||
            !lookup_name(&lint->lookup, properties, json_text(&lint->lookup.arena, name)))
            report(lint, &REQUIRED_UNKNOWN, "%.*s is required but is not a property",
                   SLICE_ARGS(quoted(name)));
}

/* Reports a keyword, or a keyword's value, that strict mode does not support. Returns whether the
 * value needs further linting. */
static bool lint_support(struct lint *lint, const json *keyword) {
    struct slice name = utf8_head(json_key(keyword), MAX_QUOTE_LEN);
    enum keyword_class class = keyword_class(name);
    struct arena *arena = &lint->lookup.arena;
    const json *literal = rejected_literal(arena, keyword);
    if (class == KEYWORD_UNKNOWN)
        report(lint, slice_is(name, "nullable") ? &NULLABLE : &UNKNOWN,
               "\"%.*s\" is not among strict mode's documented keywords", SLICE_ARGS(name));
    else if (class == KEYWORD_UNSUPPORTED)
        report(lint,
               slice_is(name, "oneOf")   ? &ONE_OF
               : slice_is(name, "allOf") ? &ALL_OF
                                         : &UNSUPPORTED,
               "strict mode does not support \"%.*s\"", SLICE_ARGS(name));
    else if (class == KEYWORD_CONSTRAINT && lint->fine_tuned)
        report(lint, &UNSUPPORTED, "fine-tuned models do not support \"%.*s\"", SLICE_ARGS(name));
    else if (slice_is(name, "format") && !format_is_supported(keyword))
        report(lint, &FORMAT, "strict mode does not support the format %.*s",
               SLICE_ARGS(quoted(keyword)));
    else if (slice_is(name, "pattern") && pattern_has_lookaround(json_text(arena, keyword)))
        report(lint, &LOOKAROUND, "strict mode does not support lookahead or lookbehind");
    else if (literal)
        report(lint, &LITERAL, "%.*s has a double quote or a newline", SLICE_ARGS(quoted(literal)));
    return class == KEYWORD_SUPPORTED;
}

static void lint_keyword(struct lint *lint, const json *schema, const json *keyword) {
    struct slice name = json_key(keyword);
    /* The remedy for oneOf is to rename it to anyOf, so the branches of oneOf are linted too. */
    if (!lint_support(lint, keyword) && !slice_is(name, "oneOf"))
        return;
    if (slice_is(name, "type"))
        lint_type(lint, keyword);
    else if (slice_is(name, "properties") && expect(lint, keyword, JSON_OBJECT))
        lint_named(lint, keyword, schema);
    else if (is_definitions(keyword) && expect(lint, keyword, JSON_OBJECT))
        lint_named(lint, keyword, NULL);
    else if (slice_is(name, "required") && expect(lint, keyword, JSON_ARRAY))
        lint_required(lint, keyword, lookup_name(&lint->lookup, schema, S("properties")));
    else if ((slice_ends_with(name, "Of") || slice_is(name, "prefixItems")) &&
             expect(lint, keyword, JSON_ARRAY))
        lint_listed(lint, keyword);
    else if (slice_is(name, "items") && json_kind(keyword) != JSON_ARRAY)
        lint_schema(lint, keyword);
    else if (slice_is(name, "enum") && expect(lint, keyword, JSON_ARRAY))
        lint_enum(lint, keyword);
    else if (slice_is(name, "const"))
        lint->characters += characters_in(lint, keyword);
    else if (slice_is(name, "$ref") && !lookup_ref(&lint->lookup, lint->root, keyword))
        report(lint, &BAD_REF, "%.*s leads nowhere", SLICE_ARGS(quoted(keyword)));
}

static void lint_object(struct lint *lint, const json *schema) {
    const json *others = json_get(schema, "additionalProperties");
    if (json_kind(others) == JSON_OBJECT)
        report(lint, &MAP, "\"additionalProperties\" is a schema");
    else if (!slice_is(json_raw(others), "false"))
        report(lint, &OPEN, "\"additionalProperties\" is %s", others ? "not false" : "missing");
    if (!json_get(schema, "properties"))
        report(lint, &IMPLIED, "an object without \"properties\"");
}

static bool has_any(const json *schema, const char *const *keywords) {
    JSON_EACH(keyword, schema)
        if (slice_is_among(json_key(keyword), keywords))
            return true;
    return false;
}

static void lint_schema(struct lint *lint, const json *schema) {
    static const char *const typing[] = {"type", "$ref", "anyOf", "oneOf", "allOf", NULL};
    static const char *const implying[] = {"enum", "const", NULL};
    if (json_kind(schema) != JSON_BOOL && !expect(lint, schema, JSON_OBJECT))
        return;
    if (!has_any(schema, typing))
        report(lint, has_any(schema, implying) ? &IMPLIED : &UNTYPED, "\"type\" is missing");
    if (schema_is_for_objects(schema))
        lint_object(lint, schema);
    const json *items = json_get(schema, "items");
    if (schema_has_type(schema, "array") && (!items || json_kind(items) == JSON_ARRAY))
        report(lint, &NO_ITEMS, "\"items\" is %s", items ? "a list" : "missing");
    if (schema != lint->root && json_get(schema, "$ref") && json_count(schema) > 1)
        report(lint, &REF_SIBLINGS, "\"$ref\" has other keywords beside it");
    JSON_EACH(keyword, schema) {
        size_t outside = path_enter_member(&lint->path, json_key(keyword));
        lint_keyword(lint, schema, keyword);
        lint->path.size = outside;
    }
}

void schema_lint(const json *schema, const char *path, bool fine_tuned,
                 struct problem_listener listener) {
    struct lint lint = {.root = schema, .fine_tuned = fine_tuned, .listener = listener};
    buf_add_text(&lint.path, path);
    if (!json_is(json_get(schema, "type"), "object") || json_get(schema, "anyOf"))
        report(&lint, &ROOT, "the root must have \"type\": \"object\" and no \"anyOf\"");
    if (json_kind(schema) == JSON_OBJECT)
        lint_schema(&lint, schema);
    lint_limit(&lint, lint.properties, MAX_PROPERTIES, "properties");
    lint_limit(&lint, lint.enum_values, MAX_ENUM_VALUES, "enum values");
    lint_limit(&lint, lint.characters, MAX_CHARACTERS, "characters in names, enums and constants");
    enum nesting nesting = schema_nesting(schema, &lint.lookup, &lint.path);
    if (nesting != NESTING_FITS)
        report(&lint, nesting == NESTING_TOO_DEEP ? &TOO_DEEP : &MAYBE_TOO_DEEP,
               "objects are nested more than %d deep", MAX_LEVELS);
    lookup_free(&lint.lookup);
    buf_free(&lint.path);
}
