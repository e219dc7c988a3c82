/* The text that each option of a table was given, and its source. All sources are read before any
 * text is parsed, so the one of highest precedence wins whatever the order. Every function that
 * fails appends the cause to `why`. */
#pragma once

#include "base/vec.h"
#include "config/option.h"
#include "config/source_files.h"

enum source { FROM_DEFAULT, FROM_FILE, FROM_VARIABLE, FROM_FLAG };

struct setting {
    const struct option_spec *option;
    bool is_offered; /* if not, this command leaves it at its default */
    enum source source;
    const char *origin; /* for messages: "--threads", "C2R_THREADS" or "c2r.ini:3: threads" */
    struct slice text;
    bool names_file;       /* the text is the path of a secret */
    const char *listed_at; /* "FILE:LINE" if the file sets it, even if overridden */
    bool is_repeated;      /* it was given as a flag more than once, with different texts */
};

struct settings {
    struct setting *items;
    size_t count;
    struct arena *arena;
    struct source_files *files; /* if set, it lists the files of secrets that have been read */
};

#define SETTINGS_EACH(setting, settings)                                                           \
    for (struct setting * (setting) = (settings)->items;                                           \
         (setting) < (settings)->items + (settings)->count; (setting)++)

typedef VEC(const char *) arguments;

/* Starts with every option offered and at its default. `table` may be NULL. All memory comes from
 * `arena`. */
struct settings settings_new(const struct option_spec *table, struct arena *arena);

/* Offers only the options in `names`, which ends in NULL. If `names` is NULL, offers none. */
void settings_offer_only(struct settings *settings, const char *const *names);

/* Finds an option by its name or a secret's NAME-file, as text_is_name() compares them; else
 * NULL. */
struct setting *settings_find(const struct settings *settings, struct slice name);

/* Each flag goes to the first of `tables`, which ends in NULL, that offers it. */
bool settings_read_flags(struct settings *const *tables, int argc, char **argv,
                         arguments *positional, struct buf *why);

/* An empty variable counts as unset, and unknown ones are ignored. */
bool settings_read_variables(struct settings *settings, struct buf *why);

/* One `key = text` line of a file. `where` is "FILE:LINE". */
bool settings_read_key(struct settings *settings, const char *where, struct slice key,
                       struct slice text, struct buf *why);

/* Parses each text into its field of `values`. */
bool settings_apply(const struct settings *settings, void *values, struct buf *why);

/* Appends "C2R_IDLE_TIMEOUT". */
void option_add_variable(struct buf *out, const struct option_spec *option);
