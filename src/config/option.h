/* An option is declared once, as a row of a table. The row yields its flag (`--name value` or
 * `--name=value`), its variable (C2R_NAME), its config file key, its help and its row in the docs.
 *
 *     struct options { size_t repeats; const char *out; };
 *     static const struct option_spec options[] = {
 *         OPTION(struct options, repeats, "repeats", count, "2", "Number of calls", .min = 1),
 *         OPTION(struct options, out, "out", text, NULL, "Where results go", .value = "DIR"),
 *         {0},
 *     };
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "upstream/endpoint.h"
#include "upstream/redis_url.h"

struct option_spec {
    const char *name;
    const struct option_type *type;
    size_t offset;            /* of the struct member that receives the value */
    const char *default_text; /* parsed like a user's text; NULL leaves the field as it is */
    const char *help;         /* a sentence or two, without the final full stop */
    const char *value;        /* the value's placeholder in help; NULL uses the type's */
    int64_t min;              /* the range of a count, size or duration */
    int64_t max;              /* 0 for no limit */
    bool reloads;             /* a running proxy applies a new value when it reloads */
    bool not_in_file;         /* it may be given only as a flag or a variable */
};

/* A table row for `field` of the struct `owner`. The field must have the C type that OPTION_TYPE
 * gives for `kind`. The help text comes last, and may be followed by `.value =`, `.min =` and so
 * on. */
#define OPTION(owner, field, flag, kind, text, ...)                                                \
    {                                                                                              \
        .name = (flag), .type = &option_##kind, .default_text = (text),                            \
        .offset = _Generic(((owner *)0)->field, option_##kind##_value                              \
                           : offsetof(owner, field)),                                              \
        .help = __VA_ARGS__                                                                        \
    }

/* The input of an option type's parser. */
struct option_input {
    const struct option_spec *option;
    struct slice text;   /* followed by a NUL, and as long-lived as the arena */
    struct arena *arena; /* holds any memory that the parsed value points to */
    struct buf *why;
};

struct option_type {
    const char *value; /* the value's placeholder in help; NULL if the flag takes no value */
    bool (*parse)(const struct option_input *input, void *field);
    bool is_secret; /* never accepted as a flag or quoted in a message; gets a NAME-file option */
};

#define OPTION_TYPE(kind, c_type)                                                                  \
    typedef c_type option_##kind##_value;                                                          \
    extern const struct option_type option_##kind

struct text_list {
    const char **items; /* NULL-terminated; `items` itself is NULL if the option was not set */
    size_t count;
};

#define KILOBYTE INT64_C(1024)
#define MEGABYTE (1024 * KILOBYTE)
#define GIGABYTE (1024 * MEGABYTE)

/* The value of a count or size that is "auto". Only options that default to "auto" accept it. */
#define OPTION_AUTO SIZE_MAX

OPTION_TYPE(flag, bool);                /* a bare --name; on or off in a variable or file */
OPTION_TYPE(toggle, bool);              /* on or off */
OPTION_TYPE(text, const char *);        /* NULL if empty */
OPTION_TYPE(readable, const char *);    /* the path of a readable file; NULL if empty */
OPTION_TYPE(object, const char *);      /* the text of a JSON object */
OPTION_TYPE(list, struct text_list);    /* split at commas */
OPTION_TYPE(origins, struct text_list); /* a list of web origins, or "*" */
OPTION_TYPE(choice, unsigned);  /* an enum: the word's position in `.value`, such as "a|b|c" */
OPTION_TYPE(count, size_t);     /* a whole number */
OPTION_TYPE(number, double);    /* not negative */
OPTION_TYPE(size, size_t);      /* such as 128MB; stored in bytes, with 1kB = 1024 */
OPTION_TYPE(duration, int64_t); /* such as 1m30s; stored in microseconds */
OPTION_TYPE(share, double);     /* 5%, all or none; stored as 0 to 1 */
OPTION_TYPE(endpoint, struct endpoint);   /* a base URL */
OPTION_TYPE(redis_url, struct redis_url); /* `{0}` if empty */

/* Appends "'TEXT' is not EXPECTED" to `input->why`, where `expected` is a phrase like "a size such
 * as 64MB". Returns false. */
bool option_reject(const struct option_input *input, const char *expected);
