/* The texts that a table's options were given, and by whom. They are gathered first and parsed
 * last, so the higher source wins in whatever order they are read. Every failure appends its cause
 * to `why`. */
#pragma once

#include "base/vec.h"
#include "config/option.h"

enum source { FROM_DEFAULT, FROM_FILE, FROM_VARIABLE, FROM_FLAG };

struct setting {
    const struct option_spec *option;
    bool is_offered; /* if not, the command at hand leaves it at its default */
    enum source source;
    const char *origin; /* for messages: "--threads", "C2R_THREADS" or "c2r.ini:3: threads" */
    struct slice text;
    bool names_file;       /* the text is the path of a secret */
    const char *listed_at; /* "FILE:LINE" if the file has it, whether or not it won */
};

struct settings {
    struct setting *items;
    size_t count;
    struct arena *arena;
};

#define SETTINGS_EACH(setting, settings)                                                           \
    for (struct setting * (setting) = (settings)->items;                                           \
         (setting) < (settings)->items + (settings)->count; (setting)++)

typedef VEC(const char *) arguments;

/* Every option offered and at its default. `table` may be NULL. All memory comes from `arena`. */
struct settings settings_new(const struct option_spec *table, struct arena *arena);

/* `names` ends in NULL; NULL itself offers none. */
void settings_offer_only(struct settings *settings, const char *const *names);

/* Finds an option by its name or a secret's NAME-file, spelt in any way; NULL if none has it. */
struct setting *settings_find(const struct settings *settings, struct slice name);

/* Each flag goes to the first of `tables`, which ends in NULL, that offers it. */
bool settings_read_flags(struct settings *const *tables, int argc, char **argv,
                         arguments *positional, struct buf *why);

/* An empty variable counts as unset, and unknown ones are ignored: Kubernetes injects such names.
 */
bool settings_read_variables(struct settings *settings, struct buf *why);

/* One `key = text` line of a file. `where` is "FILE:LINE". */
bool settings_read_key(struct settings *settings, const char *where, struct slice key,
                       struct slice text, struct buf *why);

/* Parses each text into its field of `values`. */
bool settings_apply(const struct settings *settings, void *values, struct buf *why);

/* Appends "C2R_IDLE_TIMEOUT". */
void option_add_variable(struct buf *out, const struct option_spec *option);
