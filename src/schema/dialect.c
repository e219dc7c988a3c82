#include "schema/dialect.h"

enum keyword_class keyword_class(struct slice name) {
    static const char *const supported[] = {
        "type",  "properties",  "required",    "additionalProperties",
        "items", "enum",        "const",       "anyOf",
        "$defs", "definitions", "$ref",        "description",
        "title", "$schema",     "prefixItems", NULL};
    static const char *const constraints[] = {
        "pattern", "format",           "minLength",        "maxLength", "multipleOf", "minimum",
        "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems",  "maxItems",   NULL};
    static const char *const unsupported[] = {"allOf",
                                              "oneOf",
                                              "not",
                                              "if",
                                              "then",
                                              "else",
                                              "dependentRequired",
                                              "dependentSchemas",
                                              "patternProperties",
                                              "propertyNames",
                                              "minProperties",
                                              "maxProperties",
                                              "unevaluatedProperties",
                                              "uniqueItems",
                                              "contains",
                                              "minContains",
                                              "maxContains",
                                              "unevaluatedItems",
                                              NULL};
    if (slice_is_among(name, supported))
        return KEYWORD_SUPPORTED;
    if (slice_is_among(name, constraints))
        return KEYWORD_CONSTRAINT;
    return slice_is_among(name, unsupported) ? KEYWORD_UNSUPPORTED : KEYWORD_UNKNOWN;
}

bool pattern_has_lookaround(struct slice pattern) {
    bool in_class = false;
    for (; pattern.size; pattern = slice_skip(pattern, pattern.data[0] == '\\' ? 2 : 1)) {
        in_class = pattern.data[0] == '[' || (in_class && pattern.data[0] != ']');
        if (!in_class && (slice_starts_with(pattern, "(?=") || slice_starts_with(pattern, "(?!") ||
                          slice_starts_with(pattern, "(?<=") || slice_starts_with(pattern, "(?<!")))
            return true;
    }
    return false;
}

const json *rejected_literal(struct arena *arena, const json *keyword) {
    bool is_enum = slice_is(json_key(keyword), "enum");
    if (!is_enum && !slice_is(json_key(keyword), "const"))
        return NULL;
    for (const json *value = is_enum ? json_first(keyword) : keyword; value;
         value = is_enum ? json_next(value) : NULL) {
        struct slice text = json_text(arena, value);
        if (slice_contains(text, "\"") || slice_contains(text, "\n"))
            return value;
    }
    return NULL;
}

bool is_definitions(const json *member) {
    return slice_is(json_key(member), "$defs") || slice_is(json_key(member), "definitions");
}

bool schema_has_type(const json *schema, const char *name) {
    const json *types = json_get(schema, "type");
    JSON_EACH(type, types)
        if (json_is(type, name))
            return true;
    return json_is(types, name);
}

bool schema_is_for_objects(const json *schema) {
    return json_get(schema, "type") ? schema_has_type(schema, "object")
                                    : json_get(schema, "properties") != NULL;
}

const char *type_name(enum json_kind kind) {
    static const char *const names[] = {"",       "null",  "boolean", "number",
                                        "string", "array", "object"};
    return names[kind];
}
