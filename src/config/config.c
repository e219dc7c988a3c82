#include "config/config.h"

#include "config/ini_file.h"
#include "config/warnings.h"

const struct option_spec config_options[] = {
#define SETTING(c_type, ...) OPTION(struct config, __VA_ARGS__),
#include "config/options.def"
#undef SETTING
    {0},
};

const struct syntax serve_syntax = {
    .name = "serve",
    .about = "Runs the proxy. Point an application's base URL at it, such as "
             "http://127.0.0.1:8080/v1, and its Chat Completions requests are sent upstream as "
             "Responses requests. Other API paths are relayed untouched.\n\n"
             "Changes to the config, key and certificate files are taken up within 5 seconds, or "
             "at once on SIGHUP. On SIGTERM, /readyz starts to "
             "answer 503, running requests finish, and the proxy exits.",
    .serves = true,
};

static struct config *config_new(void) {
    struct config *config = NEW(struct config);
    config->settings = settings_new(config_options, &config->arena);
    config->settings.files = &config->files;
    atomic_init(&config->references, 1);
    return config;
}

struct config *config_retain(struct config *config) {
    atomic_fetch_add_explicit(&config->references, 1, memory_order_relaxed);
    return config;
}

void config_release(struct config *config) {
    if (!config || atomic_fetch_sub_explicit(&config->references, 1, memory_order_acq_rel) > 1)
        return;
    alloc_free(config->rules.items);
    alloc_free(config->warnings.items);
    alloc_free(config->files.list.items);
    arena_free(&config->arena);
    alloc_free(config);
}

bool config_holds_key(const struct config *config) {
    VEC_EACH(rule, &config->rules)
        if (rule->upstream_key || rule->old_upstream_key)
            return true;
    return config->upstream_key;
}

void config_fit(struct config *config) {
    const struct machine *machine = &config->machine;
    if (config->threads == OPTION_AUTO || config->threads == 0) {
        /* At most one thread per 32 MB of memory, since each thread has its own caches. */
        size_t by_memory = MAX(machine->memory / (32 * MEGABYTE), 1);
        config->threads = MIN(MIN(machine->cpus, by_memory), (size_t)MAX_THREADS);
    }
    if (config->max_requests == OPTION_AUTO) {
        /* An eighth of the descriptors is kept for idle connections, and for connections that are
         * refused with a 503. */
        size_t spare = 32 + 4 * config->threads + machine->descriptors / 8;
        size_t by_descriptors = (MAX(machine->descriptors, spare) - spare) / 2;
        size_t by_memory = machine->memory / 4 / (128 * KILOBYTE);
        config->max_requests = MAX(MIN(MIN(by_descriptors, by_memory), 20000), 1);
    }
    if (config->max_buffered == OPTION_AUTO)
        config->max_buffered = MIN(machine->memory / 5 * 2, (size_t)(4 * GIGABYTE));
    if (config->carry_memory == OPTION_AUTO)
        config->carry_memory = MIN(machine->memory / 10, (size_t)(64 * MEGABYTE));
}

static bool check_no_loop(const struct config *config, const struct endpoint *upstream,
                          struct buf *why) {
    return !address_serves(&config->listen, upstream) ||
           explain(why,
                   "the upstream %s is the proxy itself, which listens on %s; name the server "
                   "that has the Responses API",
                   upstream->origin, config->listen.text);
}

static bool check_safe_to_serve(const struct config *config, struct buf *why) {
    if (config_holds_key(config) && !config->listen.is_loopback && !config->client_keys.count)
        return explain(why,
                       "anyone who can reach %s could spend the upstream key; set client keys "
                       "(C2R_CLIENT_KEYS or --client-keys-file), or listen on 127.0.0.1",
                       config->listen.text);
    if (!config->tls_cert != !config->tls_key)
        return explain(why, "tls-cert and tls-key go together; %s is missing",
                       config->tls_cert ? "tls-key" : "tls-cert");
    if (*config->carry_store.authority && !config->carry_memory)
        return explain(why, "carry-store needs carry-memory, which is 0");
    if (config->shadow > 0 && !config->shadow_out)
        return explain(why, "shadow needs shadow-out, a folder for the comparisons");
    VEC_EACH(rule, &config->rules)
        if (!check_no_loop(config, &rule->upstream, why) ||
            !check_no_loop(config, &rule->old_upstream, why))
            return false;
    return check_no_loop(config, &config->upstream, why);
}

static bool read_pem(struct config *config, const char *path, struct slice *text, struct buf *why) {
    return !path || source_files_read(&config->files, path, &config->arena, text, why);
}

static bool prepare_to_serve(struct config *config, struct buf *why) {
    return check_safe_to_serve(config, why) &&
           read_pem(config, config->tls_cert, &config->tls_cert_pem, why) &&
           read_pem(config, config->tls_key, &config->tls_key_pem, why);
}

static const char *file_path(const struct config *config) {
    struct slice path = settings_find(&config->settings, S("config"))->text;
    return path.size ? path.data : NULL;
}

static bool read_entry(struct config *config, const struct settings *rule_keys,
                       const struct ini_entry *entry, struct buf *why) {
    const struct setting *setting = settings_find(&config->settings, entry->key);
    if (setting && setting->option->not_in_file)
        return explain(why, "%s: %s works only as a flag or a variable", entry->where,
                       setting->option->name);
    if (!setting && settings_find(rule_keys, entry->key))
        return explain(why, "%s: %s belongs in a section such as [model *]", entry->where,
                       entry->key.data);
    return settings_read_key(&config->settings, entry->where, entry->key, entry->value, why);
}

/* Reads the options at the top of the file, and leaves its sections in `file`. */
static bool read_file(struct config *config, bool overlooks_mistakes, ini_file *file,
                      struct buf *why) {
    const char *path = file_path(config);
    struct slice text;
    if (!path)
        return true;
    if (!source_files_read(&config->files, path, &config->arena, &text, why))
        return false;
    size_t start = why->size;
    if (!ini_file_parse(file, path, text, &config->arena, why) && !overlooks_mistakes)
        return false;
    struct settings rule_keys = settings_new(rule_options, &config->arena);
    VEC_EACH(entry, &file->items[0].entries)
        if (!read_entry(config, &rule_keys, entry, why) && !overlooks_mistakes)
            return false;
    why->size = start;
    return true;
}

static bool apply(struct config *config, const ini_file *file, struct buf *why) {
    if (!settings_apply(&config->settings, config, why))
        return false;
    /* A command that translates nothing skips the rules: it has no use for them, and may lack
     * permission to read their key files. */
    bool wants_rules = settings_find(&config->settings, S("upstream"))->is_offered ||
                       settings_find(&config->settings, S("on-loss"))->is_offered;
    for (size_t at = 1; wants_rules && at < file->count; at++)
        if (!rule_load(config, &file->items[at], why))
            return false;
    warn_of_unreachable_rules(config);
    config_fit(config);
    return true;
}

static struct config *finish(struct config *config, ini_file *file, bool ok) {
    ini_file_free(file);
    if (ok)
        return config;
    config_release(config);
    return NULL;
}

static bool check_arguments(const struct syntax *syntax, const arguments *given, struct buf *why) {
    if (given->count < syntax->min_arguments)
        return explain(why, "%s needs %s; see chat2responses %s --help", syntax->name,
                       syntax->arguments, syntax->name);
    if (given->count > syntax->max_arguments)
        return explain(why, "unexpected argument '%s'; see chat2responses %s --help",
                       given->items[syntax->max_arguments], syntax->name);
    return true;
}

struct config *config_load(const struct syntax *syntax, int argc, char **argv, struct settings *own,
                           arguments *positional, struct buf *why) {
    struct config *config = config_new();
    config->machine = machine_measure();
    if (!syntax->serves)
        settings_offer_only(&config->settings, syntax->shared);
    arguments unwanted = {0};
    positional = positional ? positional : &unwanted;
    ini_file file = {0};
    struct settings *tables[] = {&config->settings, own, NULL};
    bool ok = settings_read_flags(tables, argc, argv, positional, why) &&
              check_arguments(syntax, positional, why) &&
              settings_read_variables(&config->settings, why) &&
              (!own || settings_read_variables(own, why)) &&
              read_file(config, syntax->overlooks_mistakes, &file, why) &&
              apply(config, &file, why) && (!syntax->serves || prepare_to_serve(config, why));
    if (ok && syntax->serves)
        tracing_read(config);
    for (struct settings **table = tables; *table; table++)
        warn_of_repeated_flags(config, *table);
    if (syntax->serves)
        warn_of_unknown_variables(config);
    alloc_free(unwanted.items);
    return finish(config, &file, ok);
}

/* Copies the text of option number `at` from the running config. */
static void inherit(struct config *config, const struct config *running, size_t at) {
    struct setting *setting = &config->settings.items[at];
    *setting = running->settings.items[at];
    setting->listed_at = NULL;
    setting->origin = arena_copy(&config->arena, slice_of(setting->origin)).data;
    if (setting->text.data)
        setting->text = arena_copy(&config->arena, setting->text);
}

/* A config that came from a pipe cannot be read again, so a reload must fail and not report
 * success. */
static bool check_rereadable(const char *path, struct buf *why) {
    return !path || !is_stream(path) ||
           explain(why, "%s is not a file, so it cannot be read again", path);
}

struct config *config_reload(const struct config *running, struct buf *ignored, struct buf *why) {
    struct config *config = config_new();
    config->machine = running->machine;
    config->files.previous = &running->files;
    for (size_t at = 0; at < config->settings.count; at++)
        if (running->settings.items[at].source > FROM_FILE)
            inherit(config, running, at);
    ini_file file = {0};
    bool ok = check_rereadable(file_path(config), why) && read_file(config, false, &file, why);
    for (size_t at = 0; ok && at < config->settings.count; at++) {
        const struct setting *setting = &config->settings.items[at];
        if (setting->option->reloads ||
            slice_equal(setting->text, running->settings.items[at].text))
            continue;
        buf_printf(ignored, "%s%s", ignored->size ? ", " : "", setting->option->name);
        inherit(config, running, at);
    }
    ok = ok && apply(config, &file, why);
    /* Keep the address that is already bound, even if its host name now resolves differently. */
    config->listen = running->listen;
    ok = ok && prepare_to_serve(config, why);
    config->files.previous = NULL;
    return finish(config, &file, ok);
}
