/* The unparsed text of each option in a table, and where the text came from. All sources are read
 * before any text is parsed, and the source of highest precedence wins, whichever is read first.
 * Every function that fails appends the cause to `why`. */
#pragma once

#include "base/vec.h"
#include "config/option.h"
#include "config/source_files.h"

enum source { FROM_DEFAULT, FROM_FILE, FROM_VARIABLE, FROM_FLAG };

struct setting {
    const struct option_spec *option;
    bool is_offered; /* the command takes this option; if false, the option keeps its default */
    enum source source;
    const char *origin; /* for messages: "--threads", "C2R_THREADS" or "c2r.ini:3: threads" */
    struct slice text;
    bool names_file;       /* `text` is the path of a file that holds the secret */
    const char *listed_at; /* "FILE:LINE" if the config file sets the option, even if overridden */
    bool is_repeated;      /* the flag was given more than once, with different values */
};

struct settings {
    struct setting *items;
    size_t count;
    struct arena *arena;
    struct source_files *files; /* if not NULL, each secret's file is added here when it is read */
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

/* Finds an option by its name, or a secret option by NAME-file, ignoring case and treating
 * underscores as dashes. NULL if there is none. */
struct setting *settings_find(const struct settings *settings, struct slice name);

/* Each flag is stored in the first of `tables` (a NULL-terminated list) that offers its option. */
bool settings_read_flags(struct settings *const *tables, int argc, char **argv,
                         arguments *positional, struct buf *why);

/* An empty variable counts as unset, and unknown ones are ignored. */
bool settings_read_variables(struct settings *settings, struct buf *why);

/* One `key = text` line of a file. `where` is "FILE:LINE". */
bool settings_read_key(struct settings *settings, const char *where, struct slice key,
                       struct slice text, struct buf *why);

/* Parses each text into its field of `values`. */
bool settings_apply(const struct settings *settings, void *values, struct buf *why);

/* Appends the name of the option's environment variable, such as "C2R_IDLE_TIMEOUT". */
void option_add_variable(struct buf *out, const struct option_spec *option);
