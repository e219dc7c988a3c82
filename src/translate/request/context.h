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
    VEC(const json *) fields; /* those that are not null, including a config rule's additions */
    const json *added_tools;
    name_set only_functions;   /* the functions to offer; empty for all */
    const json *cache_control; /* the last one found in a message or tool, if it is to be sent */
    enum upstream_form form;   /* from the options and the quirks */

    /* Members of `reasoning` and `text`. Several fields add to each, so they are written last. */
    struct buf reasoning;
    struct buf text;
    enum { CHAT_NOT_ASKED, CHAT_POSSIBLE, CHAT_IMPOSSIBLE } chat; /* by has_last_resort() */
    bool is_effort_chosen; /* by choose_effort(), so the request's own is not copied */
    bool may_cut;          /* the proxy may have to end the answer before the model does */
    bool has_functions;
    bool has_computer;
};

/* The JSON path of a value in the request: the member `key` of its parent, or if `key` is NULL the
 * element `index`. */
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

/* The `value` for a member that is checked but not used. */
#define UNUSED_VALUE (&(const json *){NULL})

/* Collects the request's fields, and empties `out` and `error`. */
void context_init(struct context *c, const struct chat_request *request,
                  const struct request_options *options, struct translation *out,
                  struct api_error *error);
void context_free(struct context *c);

/* Whether a config rule has added the field, and not the client. */
bool is_added(const struct context *c, const json *field);

/* A top-level field that is not null, or NULL. */
ALWAYS_INLINE const json *get_field(const struct context *c, const char *name) {
    VEC_EACH(field, &c->fields)
        if (slice_is(json_key(*field), name))
            return *field;
    return NULL;
}

/* Ask only where the answer matters: that is how the bridge knows when to identify the server. */
static inline bool has_quirk(const struct context *c, unsigned quirks) {
    c->out->relevant_quirks |= quirks;
    return c->options->capabilities.quirks & quirks;
}

/* The output format, from `response_format` or else `text.format`, and its type; or NULL. */
const json *get_format(const struct context *c);
const json *get_format_type(const struct context *c);

/* A 400 that reads "Invalid 'PATH': …". */
__attribute__((format(printf, 3, 4))) bool invalid(struct context *c, const struct path *path,
                                                   const char *format, ...);

/* The same, for a string such as a role that is not one of the `expected` ones. */
bool invalid_name(struct context *c, const struct path *path, const json *value,
                  const char *expected);

bool expect_kind(struct context *c, const struct path *path, const json *value, unsigned kinds);

/* Picks out an object's members and checks their kinds. Other members are reported as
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

/* These report a field's fate; the loss policy may turn dropped into refused or the reverse. A
 * refused field fails the translation only at the end, so that all such fields are listed. `why`
 * completes the message "… cannot be translated: ". */
void emulated(struct context *c, const struct path *path);
void dropped(struct context *c, const struct path *path, const char *why);
void refused(struct context *c, const struct path *path, const char *why);

/* For what can be translated, but only Chat does exactly. Sends the request there if it may go, and
 * returns whether it may. */
bool prefer_chat(struct context *c, const struct path *path);

/* For a content part of a type that is not `expected`. No loss policy can drop one. */
bool refuse_part(struct context *c, const struct path *path, const json *part,
                 const char *expected);

/* Copies a value, or the inside of a string, by reference if it is long. NULL writes nothing. */
void put_borrowed(struct context *c, const char *key, const json *value);
void add_borrowed_text(struct context *c, const json *string);

/* Writes a function's `name`, changed if the upstream reserves it. The reply changes it back. */
void put_function_name(struct context *c, const json *name);

/* Writes an id, or its SHA-256 if it is empty or over the upstream's limit of 64 characters. */
void put_short_id(struct context *c, const struct path *path, const char *key, const json *id);
