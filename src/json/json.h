/* Reading JSON without changing it. cJSON holds the structure, while strings and numbers stay where
 * they are in the source text, which must outlive the values.
 *
 * Every function takes NULL as "missing", so lookups chain without checks. */
#pragma once

#include "base/alloc.h"
#include "base/arena.h"
#include "base/budget.h"

typedef struct cJSON json;

enum json_kind {
    JSON_MISSING,
    JSON_NULL,
    JSON_BOOL,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
};

enum { JSON_MAX_DEPTH = 200, JSON_MAX_VALUES = 1000000 };

/* The causes of a json_error for text that may be valid but exceeds a limit. */
#define JSON_TOO_MANY_VALUES "too many values"
#define JSON_OVER_BUDGET "not enough memory"
#define JSON_TOO_DEEP "nesting too deep"

struct json_error {
    const char *cause; /* a constant phrase, such as "invalid UTF-8" */
    size_t offset;     /* in bytes from the start of the text */
};

/* Parses one whole RFC 8259 document, after an optional byte-order mark, into `arena`. On failure,
 * returns NULL and fills in `error`, which may be NULL. */
const json *json_parse(struct arena *arena, struct slice text, struct json_error *error);

/* Like json_parse(), with `max_values` in place of JSON_MAX_VALUES. */
const json *json_parse_within(struct arena *arena, struct slice text, size_t max_values,
                              struct json_error *error);

/* Like json_parse_within(), but also charges the parsed values to the claim `memory`, which may be
 * NULL. This matters because a text of tiny values takes forty times its size when parsed. The
 * claim only grows here; the caller resizes it afterwards. */
const json *json_parse_claiming(struct arena *arena, struct slice text, size_t max_values,
                                struct claim *memory, struct json_error *error);

/* Estimates the number of values in `text`, which need not be valid JSON. Allocates nothing. */
size_t json_estimate_values(struct slice text);

/* The memory that a text and its values need during parsing. After JSON_OVER_BUDGET, use this to
 * tell whether the text could ever fit. */
size_t json_memory_needed(struct slice text);

/* Estimates the work of walking `text`, which was parsed into `arena`. The unit is that of
 * offload_run(): the time to process one byte of plain text. */
static inline size_t json_work(struct slice text, const struct arena *arena) {
    return text.size + 4 * arena->held;
}

enum json_kind json_kind(const json *value);

/* "a string", "an object" and so on, for messages. */
const char *json_kind_name(enum json_kind kind);

/* Neither missing nor null. */
bool json_is_set(const json *value);

/* Missing, null, "", [] or {}. */
bool json_is_empty(const json *value);

bool json_is_true(const json *value);

/* Whether the value is a string that decodes to `text`. */
bool json_equals_text(const json *value, struct slice text);

ALWAYS_INLINE bool json_is(const json *value, const char *text) {
    return json_equals_text(value, slice_of(text));
}

/* The first member of that name; NULL if there is none or `object` is not an object. */
const json *json_member(const json *object, struct slice key);

ALWAYS_INLINE const json *json_get(const json *object, const char *key) {
    return json_member(object, slice_of(key));
}

/* Returns the entry of a NULL-terminated list that the string equals, or NULL. */
const char *json_one_of(const json *value, const char *const *words);

/* Iterates over an array's elements or an object's members. Any other value has no items. */
const json *json_first(const json *container);
const json *json_next(const json *item);
size_t json_count(const json *container);

#define JSON_EACH(item, container)                                                                 \
    for (const json *(item) = json_first(container); (item); (item) = json_next(item))

/* A member's decoded name. */
struct slice json_key(const json *member);

/* The value exactly as it was written. */
struct slice json_raw(const json *value);

/* The text between a string's quotes, with escapes undecoded. Empty for other kinds. */
struct slice json_escaped(const json *value);

/* Whether the value is a string with a \u or \/ escape. Without those two, JSON has only one way to
 * spell a given string. */
bool json_has_optional_escapes(const json *value);

/* A string's decoded text: part of the source if it has no escapes, or else allocated in `arena`.
 * Empty for other kinds. */
struct slice json_text(struct arena *arena, const json *value);

/* Decodes valid string content, as json_escaped() gives it. */
struct slice json_unescape(struct arena *arena, struct slice escaped);

/* The nearest double, or `otherwise` if the value is not a number. */
double json_number(const json *value, double otherwise);

/* Sets `*number` and returns true if the value is a whole number that fits in 64 bits, however it
 * is written (12, 12.0, 1.2e1). */
bool json_to_int(const json *value, int64_t *number);

/* The value as json_to_int() reads it, or `otherwise` if json_to_int() fails. */
int64_t json_int(const json *value, int64_t otherwise);
