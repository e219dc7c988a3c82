#include "config/cut_files.h"

#include "config/text.h"

#define NEEDS_SIGNAL "this change needs SIGHUP or a restart, since the file may have been cut short"

/* Whether the option was set in the running config, and is missing from the reloaded one. */
static bool loses_option(const struct config *reloaded, const struct config *running,
                         const char *name) {
    return settings_find(&running->settings, slice_of(name))->source != FROM_DEFAULT &&
           settings_find(&reloaded->settings, slice_of(name))->source == FROM_DEFAULT;
}

static const struct rule *rule_with_pattern(const struct config *config, const char *pattern) {
    static const struct rule none = {0};
    VEC_EACH(rule, &config->rules)
        if (strcmp(rule->pattern, pattern) == 0)
            return rule;
    return &none;
}

/* Checks the settings that choose a request's server or key. Returns the name of one that the rule
 * had `before` but lacks `now`, or NULL. */
static const char *lost_setting(const struct rule *now, const struct rule *before) {
    if (before->sets_upstream && !now->sets_upstream)
        return "upstream";
    if (before->sets_old_upstream && !now->sets_old_upstream)
        return "old-upstream";
    if (before->upstream_key && !now->upstream_key) /* the client's key might take its place */
        return "upstream-key";
    if (before->old_upstream_key && !now->old_upstream_key)
        return "old-upstream-key";
    if (before->sets_old_upstream && before->chat > 0 && !now->sets_chat)
        return "chat";
    return before->sets_upstream && before->rename && now->routes_other_paths ? "rename" : NULL;
}

static bool check_nothing_is_lost(const struct config *reloaded, const struct config *running,
                                  struct buf *why) {
    static const char *const options[] = {"client-keys", "upstream", "upstream-key"};
    for (size_t at = 0; at < COUNT_OF(options); at++)
        if (loses_option(reloaded, running, options[at]))
            return explain(why, "%s would be removed; " NEEDS_SIGNAL, options[at]);
    VEC_EACH(before, &running->rules) {
        const char *key = lost_setting(rule_with_pattern(reloaded, before->pattern), before);
        if (key)
            return explain(why, "[model %s] would lose its %s; " NEEDS_SIGNAL, before->pattern,
                           key);
    }
    return true;
}

/* Whether the new text is the old text cut off in the middle of a value. A missing final newline
 * alone proves nothing, since many complete files lack one. */
static bool is_old_text_broken_off(struct slice now, struct slice before) {
    return now.size < before.size && slice_equal(now, slice_head(before, now.size)) &&
           !slice_ends_with(now, "\n") &&
           (now.size == 0 || !strchr(",\r\n", before.data[now.size]));
}

/* The text after the last of the `separators`. */
static struct slice tail_of(struct slice text, const char *separators) {
    size_t start = text.size;
    while (start && !strchr(separators, text.data[start - 1]))
        start--;
    return slice_skip(text, start);
}

static bool has_line(struct slice text, struct slice line) {
    while (text.size)
        if (slice_equal(text_take_line(&text), line))
            return true;
    return false;
}

/* Whether the file ends, without a newline, in a new value that would still be valid if truncated:
 * a key, a port, a host name, a path, or the 0 of `chat = 0.5%`. */
static bool ends_in_risky_value(struct slice now, struct slice before) {
    static const char *const risky[] = {"client-keys", "client-keys-file", "cors-origins",
                                        "upstream", "old-upstream"};
    struct slice line = tail_of(now, "\r\n");
    struct slice key = slice_trim(slice_head(line, line.size ? strcspn(line.data, "=:") : 0));
    for (size_t at = 0; at < COUNT_OF(risky); at++)
        if (text_is_name(key, slice_of(risky[at])))
            return !has_line(before, line);
    return text_is_name(key, S("chat")) && slice_ends_with(line, "0") && !has_line(before, line);
}

/* Whether the file of client keys ends, without a newline, in a new key that may be truncated. Some
 * secret stores never write a final newline. So if the old file lacked one too, the new key is
 * doubted only if it is shorter than the longest old key. */
static bool ends_in_doubtful_key(struct slice now, struct slice before,
                                 const struct key_set *running) {
    struct slice key = text_unquote(tail_of(now, ",\r\n"));
    if (!key.size || slice_starts_with(slice_trim(tail_of(now, "\r\n")), "#") ||
        key_set_has(running, key))
        return false;
    return !tail_of(before, "\r\n").size || key.size < running->longest;
}

static bool is_named_by(const struct config *config, const char *option, const char *path) {
    return slice_is(settings_find(&config->settings, slice_of(option))->text, path);
}

static bool is_broken_off(const struct source_file *file, const struct config *reloaded,
                          const struct config *running) {
    const struct source_file *earlier = source_files_find(&running->files, file->path);
    if (!earlier)
        return false;
    return is_old_text_broken_off(file->text, earlier->text) ||
           (is_named_by(reloaded, "config", file->path) &&
            ends_in_risky_value(file->text, earlier->text)) ||
           (is_named_by(reloaded, "client-keys", file->path) &&
            ends_in_doubtful_key(file->text, earlier->text, &running->client_keys));
}

bool check_no_file_is_cut(const struct config *reloaded, const struct config *running,
                          struct buf *why) {
    if (!check_nothing_is_lost(reloaded, running, why))
        return false;
    VEC_EACH(file, &reloaded->files.list)
        if (is_broken_off(file, reloaded, running))
            return explain(why,
                           "%s looks cut short; if it is whole, end it with a line break, or send "
                           "SIGHUP",
                           file->path);
    return true;
}
