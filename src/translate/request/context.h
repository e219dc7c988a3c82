/* The state of one request translation, and the helpers that read the request, report changes and
 * set errors. Functions that return bool return false after setting the error. */
#pragma once

#include "translate/request/request.h"
#include "json/write.h"

struct context {
    const struct chat_request *request;
    const struct request_options *options;
    struct translation *out;
    struct api_error *error;
    struct buf *json; /* the body so far */
    struct arena scratch;
    VEC(const json *) fields; /* the non-null top-level fields, with a rule's additions */
    const json *added_tools;
    struct map *only_functions; /* the names of the only functions to send; NULL means all */
    const json *cache_control;  /* the last `cache_control` in a message or tool, if supported */
    enum upstream_form form;    /* whether to ask for a stream, given the options and quirks */

    /* The JSON members of the objects `reasoning` and `text`. Several Chat fields contribute to
     * each object, so the members are collected here and written last. */
    struct buf reasoning;
    struct buf text;
    enum { CHAT_NOT_ASKED, CHAT_POSSIBLE, CHAT_IMPOSSIBLE } chat; /* caches has_last_resort() */
    /* choose_effort() has decided, so the request's own effort is not copied. */
    bool is_effort_chosen;
    bool may_cut; /* the proxy may have to cut the answer, at a stop sequence or token limit */
    bool has_functions;
    bool has_computer;
};

/* The JSON path of a value in the request. The value is its parent's member called `key`, or, if
 * `key` is NULL, its parent's element number `index`. */
struct path {
    const struct path *parent;
    const char *key;
    size_t index;
};

#define AT_FIELD(name) (&(struct path){.key = (name)})
#define AT_MEMBER(of, name) (&(struct path){.parent = (of), .key = (name)})

/* Sets of JSON kinds. */
enum {
    BOOL = 1 << JSON_BOOL,
    NUMBER = 1 << JSON_NUMBER,
    STRING = 1 << JSON_STRING,
    ARRAY = 1 << JSON_ARRAY,
    OBJECT = 1 << JSON_OBJECT,
    ANY = BOOL | NUMBER | STRING | ARRAY | OBJECT,
    REQUIRED = 1 << 8,
};

/* One member that read_object() looks for. */
struct wanted {
    const char *key;
    unsigned kinds;
    const json **value; /* set to the member, or to NULL if it is missing or null */
};

/* Use as `wanted.value` for a member that is checked but not used. */
#define UNUSED_VALUE (&(const json *){NULL})

/* Collects the request's fields, and empties `out` and `error`. */
void context_init(struct context *c, const struct chat_request *request,
                  const struct request_options *options, struct translation *out,
                  struct api_error *error);
void context_free(struct context *c);

/* Whether a field from a rule's `add` option is used. Tools always are. Any other field is used
 * unless the client has set it or a synonym, such as `max_tokens` for `max_completion_tokens`. */
bool addition_applies(const struct chat_request *request, const json *addition);

/* Whether the field comes from a rule's `add`, and not from the client. */
bool is_added(const struct context *c, const json *field);

/* The top-level field called `name`; NULL if it is missing or null. */
ALWAYS_INLINE const json *get_field(const struct context *c, const char *name) {
    VEC_EACH(field, &c->fields)
        if (slice_is(json_key(*field), name))
            return *field;
    return NULL;
}

/* Whether the model has any of `quirks`. Also records them in `relevant_quirks`, which can make the
 * request wait until the proxy has identified the server. So call this only if the answer would
 * change the translation. */
static inline bool has_quirk(const struct context *c, quirk_set quirks) {
    c->out->relevant_quirks |= quirks;
    return c->options->capabilities.quirks & quirks;
}

/* The output format (`response_format`, or else `text.format`), and that format's `type`. NULL if
 * there is none. */
const json *get_format(const struct context *c);
const json *get_format_type(const struct context *c);

/* Sets a 400 that reads "Invalid 'PATH': …". */
__attribute__((format(printf, 3, 4))) bool invalid(struct context *c, const struct path *path,
                                                   const char *format, ...);

/* Like invalid(), for a string, such as a role, that is not one of the `expected` values. */
bool invalid_name(struct context *c, const struct path *path, const json *value,
                  const char *expected);

bool expect_kind(struct context *c, const struct path *path, const json *value, unsigned kinds);

/* Finds the `wanted` members of an object and checks their kinds. Other members are reported as
 * dropped, unless they are empty. */
bool read_object(struct context *c, const struct path *path, const json *object,
                 const struct wanted *wanted, size_t count);

#define READ_OBJECT(c, path, object, ...)                                                          \
    read_object(c, path, object, (const struct wanted[]){__VA_ARGS__},                             \
                sizeof((const struct wanted[]){__VA_ARGS__}) / sizeof(struct wanted))

typedef bool element_translator(struct context *c, const struct path *path, const json *element);

/* Calls `translate` on each element of the array at `path`, until one fails. */
bool translate_each(struct context *c, const struct path *path, const json *array,
                    element_translator *translate);

/* These report what happened to a field. The loss policy may turn a drop into a refusal, or the
 * reverse. A refused field fails the translation only at the end, so that all refused fields are
 * listed. `why` completes the message "… cannot be translated: ". */
void emulated(struct context *c, const struct path *path);
void dropped(struct context *c, const struct path *path, const char *why);
void refused(struct context *c, const struct path *path, const char *why);

/* Call this for a field that can be translated, but that only the Chat endpoint honours exactly. If
 * the request may use that endpoint, routes the request there and returns true. */
bool prefer_chat(struct context *c, const struct path *path);

/* Refuses a content part whose type is not one of the `expected`. No loss policy can drop such a
 * part. */
bool refuse_part(struct context *c, const struct path *path, const json *part,
                 const char *expected);

/* put_borrowed() writes a value to the body, and add_borrowed_text() appends a string's contents.
 * Long values are referenced, not copied. A NULL value or string writes nothing. */
void put_borrowed(struct context *c, const char *key, const json *value);
void add_borrowed_text(struct context *c, const json *string);

/* Writes a function's `name`, with a suffix if the upstream reserves that name. The reply's
 * translator removes the suffix. */
void put_function_name(struct context *c, const json *name);

/* Writes an id. An id that is empty, or over the upstream's limit of 64 characters, is replaced by
 * its SHA-256. */
void put_short_id(struct context *c, const struct path *path, const char *key, const json *id);
