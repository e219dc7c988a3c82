/* The options of `serve`, and its rules. A flag overrides a variable, which overrides the file. */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"
#include "config/address.h"
#include "config/keys.h"
#include "config/machine.h"
#include "config/rules.h"
#include "config/settings.h"
#include "config/store_options.h"
#include "config/syntax.h"
#include "config/tracing.h"

enum log_format { LOG_AUTO, LOG_TEXT, LOG_JSON };
enum { MAX_THREADS = 256 };

/* It never changes once loaded, so threads share it. Only `log_format` can still be "auto". */
struct config {
#define SETTING(c_type, field, ...) c_type field;
#include "config/options.def"
#undef SETTING
    VEC(struct rule) rules;
    bool routes_other_paths; /* whether any rule does */
    bool renames;            /* likewise */
    struct machine machine;
    struct tracing tracing;    /* read at the start only: a reload leaves it empty */
    struct slice tls_cert_pem; /* the texts of those two files, each followed by a NUL */
    struct slice tls_key_pem;
    VEC(const char *) warnings; /* about what was given but has no effect */
    struct source_files files;

    struct settings settings; /* each option's text and source, kept for a reload */
    struct arena arena;
    atomic_size_t references;
};

extern const struct option_spec config_options[];
extern const struct syntax serve_syntax;

/* Reads a command line (`argv[0]` is the command), the environment and the file that they name.
 * `own` has the command's own options and gets their texts; `positional` gets the arguments. Both
 * may be NULL if the command has none. On failure returns NULL and appends the cause to `why`.
 * It also raises the process's descriptor limit as far as it may. */
struct config *config_load(const struct syntax *syntax, int argc, char **argv, struct settings *own,
                           arguments *positional, struct buf *why);

/* Reads the config, key and certificate files again. Options that cannot change in a running proxy
 * keep their values; those that the file did change are listed in `ignored` ("listen, threads").
 * Fails like config_load(). `running` is left as it is. */
struct config *config_reload(const struct config *running, struct buf *ignored, struct buf *why);

/* Part of loading: replaces each "auto" with what fits `machine`. */
void config_fit(struct config *config);

/* Whether any upstream has a key of the proxy's own. */
bool config_holds_key(const struct config *config);

/* From any thread. A config starts with one reference; releasing NULL does nothing. */
struct config *config_retain(struct config *config);
void config_release(struct config *config);
