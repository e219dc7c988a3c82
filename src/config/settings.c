#include "config/settings.h"

#include <ctype.h>

#include "config/text.h"

struct settings settings_new(const struct option_spec *table, struct arena *arena) {
    size_t count = 0;
    while (table && table[count].name)
        count++;
    struct setting *items = arena_alloc(arena, count * sizeof *items);
    for (size_t at = 0; at < count; at++)
        items[at] = (struct setting){.option = &table[at],
                                     .is_offered = true,
                                     .origin = table[at].name,
                                     .text = slice_of(table[at].default_text)};
    return (struct settings){.items = items, .count = count, .arena = arena};
}

void settings_offer_only(struct settings *settings, const char *const *names) {
    SETTINGS_EACH(setting, settings)
        setting->is_offered = names && slice_is_among(slice_of(setting->option->name), names);
}

struct setting *settings_find(const struct settings *settings, struct slice name) {
    SETTINGS_EACH(setting, settings) {
        struct slice own = slice_of(setting->option->name);
        struct slice suffix = slice_skip(name, own.size);
        if (text_is_name(slice_head(name, own.size), own) &&
            (!suffix.size ||
             (setting->option->type->is_secret && text_is_name(suffix, S("-file")))))
            return setting;
    }
    return NULL;
}

/* Whether `name` is the setting's NAME-file form. `name` must be one of its two forms. */
static bool is_file_form(const struct setting *setting, struct slice name) {
    return name.size > strlen(setting->option->name);
}

static void assign(struct settings *settings, struct setting *setting, enum source source,
                   struct slice origin, struct slice text, bool names_file) {
    if (!setting->is_offered || source < setting->source)
        return;
    setting->source = source;
    setting->origin = arena_copy(settings->arena, origin).data;
    setting->text = arena_copy(settings->arena, text);
    setting->names_file = names_file;
}

/* Appends the valid name that is most like `name`, written as a flag or as a config file key. */
static void add_nearest(struct buf *why, struct settings *const *tables, struct slice name,
                        bool as_flag) {
    struct buf candidate = {0};
    size_t start = why->size;
    size_t least = SIZE_MAX;
    for (; *tables; tables++)
        SETTINGS_EACH(setting, *tables) {
            if (as_flag && !setting->is_offered)
                continue;
            buf_set(&candidate, slice_of(setting->option->name));
            if (setting->option->type->is_secret && (as_flag || slice_contains_nocase(name, "fil")))
                buf_add_text(&candidate, "-file");
            /* A fragment of a name, such as "timeout", counts as close to that name, however long
             * the name is. */
            size_t distance = text_distance(name, buf_slice(&candidate));
            if (name.size > 3 && distance + name.size == candidate.size)
                distance = MIN(distance, 2);
            if (distance < least) {
                least = distance;
                why->size = start;
                explain(why, "; the nearest is %s%s", as_flag ? "--" : "", buf_text(&candidate));
            }
        }
    buf_free(&candidate);
}

void option_add_variable(struct buf *out, const struct option_spec *option) {
    buf_add_text(out, "C2R_");
    for (const char *at = option->name; *at; at++)
        buf_add_char(out, (char)(*at == '-' ? '_' : toupper((unsigned char)*at)));
}

static bool reject_secret_flag(const struct option_spec *option, struct buf *why) {
    explain(why, "--%s would show a secret in the process list; use --%s-file or ", option->name,
            option->name);
    option_add_variable(why, option);
    return false;
}

/* Reads the flag at `*at`, and steps over its value if that is the next word. */
static bool read_flag(struct settings *const *tables, int argc, char **argv, int *at,
                      struct buf *why) {
    struct slice value = slice_of(argv[*at]);
    bool has_value = slice_contains(value, "=");
    struct slice flag = slice_take_until(&value, '=');
    struct slice name = flag;
    bool is_long = slice_take_prefix(&name, "--");
    for (struct settings *const *table = tables; is_long && *table; table++) {
        struct setting *setting = settings_find(*table, name);
        if (!setting || !setting->is_offered)
            continue;
        const struct option_type *type = setting->option->type;
        if (type->is_secret && !is_file_form(setting, name))
            return reject_secret_flag(setting->option, why);
        if (!has_value && type->value &&
            (*at + 1 == argc || slice_starts_with(slice_of(argv[*at + 1]), "--")))
            return explain(why, "%.*s needs a value", SLICE_ARGS(flag));
        if (!has_value)
            value = slice_of(type->value ? argv[++*at] : "on");
        setting->is_repeated |= setting->source == FROM_FLAG && !slice_equal(setting->text, value);
        assign(*table, setting, FROM_FLAG, flag, value, type->is_secret);
        return true;
    }
    explain(why, "%s has no option %.*s", argv[0], SLICE_ARGS(flag));
    add_nearest(why, tables, name, true);
    return false;
}

bool settings_read_flags(struct settings *const *tables, int argc, char **argv,
                         arguments *positional, struct buf *why) {
    bool are_flags_over = false;
    for (int at = 1; at < argc; at++) {
        if (are_flags_over || argv[at][0] != '-' || !argv[at][1])
            VEC_PUSH(positional, argv[at]);
        else if (strcmp(argv[at], "--") == 0)
            are_flags_over = true;
        else if (!read_flag(tables, argc, argv, &at, why))
            return false;
    }
    return true;
}

/* Returns whether the variable is set. Strips quotes and a CR, often left by env files. */
static bool read_variable(struct settings *settings, struct setting *setting, bool names_file) {
    struct buf name = {0};
    option_add_variable(&name, setting->option);
    buf_add_text(&name, names_file ? "_FILE" : "");
    struct slice text = text_unquote(slice_of(getenv(buf_text(&name))));
    if (text.size)
        assign(settings, setting, FROM_VARIABLE, buf_slice(&name), text, names_file);
    buf_free(&name);
    return text.size;
}

bool settings_read_variables(struct settings *settings, struct buf *why) {
    SETTINGS_EACH(setting, settings) {
        bool is_set = read_variable(settings, setting, false);
        bool has_file = setting->option->type->is_secret && read_variable(settings, setting, true);
        if (is_set && has_file && setting->source == FROM_VARIABLE) {
            option_add_variable(why, setting->option);
            return explain(why, " and %s are both set; keep one", setting->origin);
        }
    }
    return true;
}

/* An unknown key that does not look like an option name may be a misplaced secret, so the message
 * does not quote it. */
static bool reject_unknown_key(struct settings *settings, const char *where, struct slice key,
                               struct buf *why) {
    size_t digits = 0;
    for (size_t at = 0; at < key.size; at++)
        digits += isdigit((unsigned char)key.data[at]) != 0;
    explain(why, "%s: unknown key", where);
    if (key.size < 32 && digits < 2)
        explain(why, " '%.*s'", SLICE_ARGS(key));
    add_nearest(why, (struct settings *[]){settings, NULL}, key, false);
    return false;
}

bool settings_read_key(struct settings *settings, const char *where, struct slice key,
                       struct slice text, struct buf *why) {
    struct setting *setting = settings_find(settings, key);
    if (!setting)
        return reject_unknown_key(settings, where, key, why);
    if (setting->listed_at)
        return explain(why, "%s: %s is given twice, first at %s", where, setting->option->name,
                       setting->listed_at);
    setting->listed_at = arena_copy(settings->arena, slice_of(where)).data;
    struct buf origin = {0};
    buf_printf(&origin, "%s: %.*s", where, SLICE_ARGS(key));
    assign(settings, setting, FROM_FILE, buf_slice(&origin), text, is_file_form(setting, key));
    buf_free(&origin);
    return true;
}

bool settings_apply(const struct settings *settings, void *values, struct buf *why) {
    SETTINGS_EACH(setting, settings) {
        const struct option_spec *option = setting->option;
        struct option_input input = {option, setting->text, settings->arena, why};
        if (!input.text.data)
            continue;
        size_t start = why->size;
        explain(why, "%s: ", setting->origin);
        if (setting->names_file &&
            !source_files_read(settings->files, input.text.data, input.arena, &input.text, why))
            return false;
        if (!option->type->parse(&input, (char *)values + option->offset))
            return false;
        why->size = start;
    }
    return true;
}
