/* Inside request/: the state of one translation, and the ways in which it reads, reports and fails.
 * Functions that return bool return false once the error is set. */
#pragma once

#include "translate/request/request.h"
#include "json/write.h"

struct context {
    const struct request_options *options;
    struct translation *out;
    struct api_error *error;
    struct buf *json; /* the body so far */
    struct arena scratch;
    VEC(const json *) fields; /* those that are not null, a rule's additions among them */
    const json *added_tools;

    /* The members of objects that several fields contribute to, written at the end. */
    struct buf reasoning;
    struct buf text;
    bool has_functions;
    bool has_computer;
};

/* Where a value is in the request: a member of its parent, or with no key an element. */
struct place {
    const struct place *parent;
    const char *key;
    size_t index;
};

#define AT_FIELD(name) (&(struct place){.key = (name)})
#define AT_MEMBER(of, name) (&(struct place){.parent = (of), .key = (name)})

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

/* A top-level field that is not null, or NULL. */
const json *get_field(const struct context *c, const char *name);

/* The type of the output format, given the Chat way or else as `text.format`; or NULL. */
const json *get_format_type(const struct context *c);

/* A 400 that reads "Invalid 'PLACE': …". */
__attribute__((format(printf, 3, 4))) bool invalid(struct context *c, const struct place *place,
                                                   const char *format, ...);

/* The same, for a name such as a role that is none of those `expected`. */
bool invalid_name(struct context *c, const struct place *place, const json *value,
                  const char *expected);

bool expect_kind(struct context *c, const struct place *place, const json *value, unsigned kinds);

/* Picks out an object's members and checks their kinds. Any other that is not empty is dropped. */
bool read_object(struct context *c, const struct place *place, const json *object,
                 const struct wanted *wanted, size_t count);

#define READ_OBJECT(c, place, object, ...)                                                         \
    read_object(c, place, object, (const struct wanted[]){__VA_ARGS__},                            \
                sizeof((const struct wanted[]){__VA_ARGS__}) / sizeof(struct wanted))

/* These report a change, as the loss policy allows. A refusal lets the translation go on, so that
 * every such field is listed, and fails it at the end. `why` completes "it cannot be sent: …". */
void emulated(struct context *c, const struct place *place);
void dropped(struct context *c, const struct place *place, const char *why);
void refused(struct context *c, const struct place *place, const char *why);

/* Copies a value, or the inside of a string, by reference if it is long. NULL writes nothing. */
void put_borrowed(struct context *c, const char *key, const json *value);
void add_borrowed_text(struct context *c, const json *string);

/* Writes a string that the upstream takes only up to 64 characters, or else a hash of it. */
void put_short_id(struct context *c, const struct place *place, const char *key, const json *id);
