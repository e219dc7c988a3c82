/* The options and rules of `serve`. A flag overrides an environment variable, which overrides the
 * config file. */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"
#include "config/address.h"
#include "config/keys.h"
#include "config/machine.h"
#include "config/rules.h"
#include "config/settings.h"
#include "config/syntax.h"
#include "config/tracing.h"

enum log_format { LOG_AUTO, LOG_TEXT, LOG_JSON };
enum { MAX_THREADS = 256 };

/* A config never changes once loaded, so threads can share it. Loading resolves every "auto" size
 * and count, but `log_format` may still be LOG_AUTO. */
struct config {
#define SETTING(c_type, field, ...) c_type field;
#include "config/options.def"
#undef SETTING
    VEC(struct rule) rules;
    bool routes_other_paths; /* true if any rule's `routes_other_paths` is */
    bool renames;            /* true if any rule renames a model */
    struct machine machine;
    struct tracing tracing;    /* read only at start-up; empty in a reloaded config */
    struct slice tls_cert_pem; /* the contents of tls-cert and tls-key, NUL-terminated */
    struct slice tls_key_pem;
    VEC(const char *) warnings; /* about settings that were given but have no effect */
    struct source_files files;

    struct settings settings; /* each option's text and source, kept for a reload */
    struct arena arena;
    atomic_size_t references;
};

extern const struct option_spec config_options[];
extern const struct syntax serve_syntax;

/* Reads the command line (`argv[0]` is the command), the environment, and any config file named
 * there. `own` lists the command's own options and receives their texts; `positional` receives the
 * other arguments. Either may be NULL if the command has none. On failure, returns NULL and appends
 * the cause to `why`. Also raises the process's descriptor limit to the hard limit. */
struct config *config_load(const struct syntax *syntax, int argc, char **argv, struct settings *own,
                           arguments *positional, struct buf *why);

/* Reads the config, key and certificate files again, into a new config; `running` is not modified.
 * Options that need a restart keep their running values, and the names of any that the file changed
 * are appended to `ignored` ("listen, threads"). Fails like config_load(). */
struct config *config_reload(const struct config *running, struct buf *ignored, struct buf *why);

/* Part of loading: replaces each "auto" with a value that suits `config->machine`. */
void config_fit(struct config *config);

/* Whether the proxy holds an API key for any upstream, globally or in a rule. */
bool config_holds_key(const struct config *config);

/* From any thread. A config starts with one reference; releasing NULL does nothing. */
struct config *config_retain(struct config *config);
void config_release(struct config *config);
