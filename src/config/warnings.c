#include "config/warnings.h"

#include <fnmatch.h>
#include <unistd.h>

void add_warning(struct config *config, const char *format, ...) {
    struct buf warning = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&warning, format, args);
    va_end(args);
    VEC_PUSH(&config->warnings, arena_take(&config->arena, &warning).data);
}

void warn_of_repeated_flags(struct config *config, const struct settings *settings) {
    SETTINGS_EACH(setting, settings)
        if (setting->is_repeated)
            add_warning(config, "%s is given more than once, and only the last counts",
                        setting->origin);
}

/* For a Service called c2r or c2r-NAME, Kubernetes sets C2R_PORT, C2R_SERVICE_HOST and more. */
static bool is_set_by_kubernetes(struct slice name, struct slice value) {
    return slice_starts_with(value, "tcp://") || slice_contains(name, "_PORT_") ||
           slice_contains(name, "_SERVICE_");
}

void warn_of_unknown_variables(struct config *config) {
    struct settings rule_keys = settings_new(rule_options, &config->arena);
    for (char **variable = environ; variable && *variable; variable++) {
        struct slice value = slice_of(*variable);
        struct slice name = slice_take_until(&value, '=');
        struct slice option = name;
        if (!slice_take_prefix(&option, "C2R_") || !value.size ||
            settings_find(&config->settings, option) || is_set_by_kubernetes(name, value))
            continue;
        const struct setting *rule_key = settings_find(&rule_keys, option);
        if (rule_key)
            add_warning(config,
                        "%.*s is ignored: %s belongs in the config file, in a section such as "
                        "[model *]",
                        SLICE_ARGS(name), rule_key->option->name);
        else
            add_warning(config, "%.*s is ignored: serve has no such option", SLICE_ARGS(name));
    }
}

/* Whether the pattern `earlier` is sure to match every name that the pattern `later` matches. */
static bool covers(const char *earlier, const char *later) {
    bool is_comparable =
        !strpbrk(later, "[\\") && (!strpbrk(later, "*?") || !strpbrk(earlier, "?[\\"));
    return is_comparable && fnmatch(earlier, later, 0) == 0;
}

void warn_of_unreachable_rules(struct config *config) {
    VEC_EACH(rule, &config->rules)
        for (const struct rule *earlier = config->rules.items; earlier < rule; earlier++)
            if (covers(earlier->pattern, rule->pattern)) {
                add_warning(config, "[model %s] never applies, because [model %s] comes first",
                            rule->pattern, earlier->pattern);
                break;
            }
}
