/* The subset of JSON Schema that OpenAI's strict mode accepts. */
#pragma once

#include "json/json.h"

enum keyword_class {
    KEYWORD_UNKNOWN, /* OpenAI's documentation neither allows nor forbids it */
    KEYWORD_SUPPORTED,
    KEYWORD_CONSTRAINT, /* supported, but not by fine-tuned models */
    KEYWORD_UNSUPPORTED,
};

enum keyword_class keyword_class(struct slice name);

/* Whether the regular expression looks ahead or behind, which strict mode rejects. */
bool pattern_has_lookaround(struct slice pattern);

/* Strict mode rejects a string with a double quote or a newline in "enum" or "const". Returns the
 * first such value of `keyword`; NULL if there is none, or if `keyword` is any other keyword. */
const json *rejected_literal(struct arena *arena, const json *keyword);

/* Whether the member is "$defs", or "definitions" as older drafts call it. */
bool is_definitions(const json *member);

/* Whether the schema's "type" is `name`, or is a list that contains `name`. */
bool schema_has_type(const json *schema, const char *name);

/* Whether the schema describes objects: its "type" says so, or it has "properties" and no
 * "type". */
bool schema_is_for_objects(const json *schema);

/* The JSON Schema type name for values of this kind. */
const char *type_name(enum json_kind kind);
