#include "config/rules.h"

#include <ctype.h>
#include <fnmatch.h>

#include "config/config.h"
#include "config/ini_file.h"
#include "config/text.h"

enum { MAX_MODEL_LEN = 1024 };

static bool parse_fields(const struct option_input *input, void *field) {
    const struct text_list *list = field;
    option_list.parse(input, field);
    for (const char **name = list->items; *name; name++)
        for (const char *at = *name; *at; at++)
            if (!isalnum((unsigned char)*at) && *at != '_' && *at != '-')
                return option_reject(input, "a list of top-level fields, such as: seed, user");
    return true;
}

static bool parse_additions(const struct option_input *input, void *field) {
    static const char *const reserved[] = {"model", "messages", "stream", NULL};
    if (!option_object.parse(input, field))
        return false;
    const json *object = json_parse(input->arena, input->text, NULL);
    JSON_EACH(member, object) {
        struct slice name = json_key(member);
        if (slice_is_among(name, reserved))
            return explain(input->why, "'%.*s' can be set only by the client", SLICE_ARGS(name));
        if (json_member(object, name) != member)
            return explain(input->why, "'%.*s' is given twice", SLICE_ARGS(name));
    }
    return true;
}

typedef struct text_list option_fields_value;
typedef const char *option_additions_value;
static const struct option_type option_fields = {.value = "LIST", .parse = parse_fields};
static const struct option_type option_additions = {.value = "JSON", .parse = parse_additions};

const struct option_spec rule_options[] = {
    OPTION(struct rule, rename, "rename", text, NULL, "Model to ask the upstream for instead",
           .value = "MODEL"),
    OPTION(struct rule, reasoning_allowance, "reasoning-allowance", count, "16384",
           "Tokens added to the request's limit when a renamed model is asked to reason, or has "
           "been seen reasoning",
           .max = 1000000),
    OPTION(struct rule, upstream, "upstream", endpoint, NULL,
           "Base URL for these models, in place of the global one"),
    OPTION(struct rule, upstream_key, "upstream-key", key, NULL,
           "Key to send upstream for these models"),
    OPTION(struct rule, old_upstream, "old-upstream", endpoint, NULL,
           "Base URL for the old side: the chat share, and the old model's calls in compare and "
           "shadowing. Without it, both sides use the same upstream"),
    OPTION(struct rule, old_upstream_key, "old-upstream-key", key, NULL,
           "Key to send for the old side"),
    OPTION(struct rule, forward_client_key, "forward-client-key", toggle, "off",
           "Send the client's credential to this rule's servers, even if they are not the global "
           "upstream's"),
    OPTION(struct rule, drop, "drop", fields, NULL,
           "Top-level fields to remove from each request, separated by commas"),
    OPTION(struct rule, add, "add", additions, NULL,
           "JSON object of fields to add where the client did not set them; its tools are added to "
           "the client's. The old side gets none of them"),
    OPTION(struct rule, chat, "chat", share, "none",
           "Share of conversations to keep on the old side, which gets the application's own "
           "request at its Chat endpoint: all, none or a percentage"),
    OPTION(struct rule, on_loss, "on-loss", choice, NULL, "Overrides --on-loss for these models",
           .value = LOSS_NAMES),
    OPTION(struct rule, upstream_stream, "upstream-stream", choice, NULL,
           "Overrides --upstream-stream for these models", .value = FORM_NAMES),
    OPTION(struct rule, server, "server", text, NULL, "Overrides --server for these models",
           .value = "NAME"),
    {0},
};

static bool read_pattern(struct config *config, const struct ini_section *section,
                         struct rule *rule, struct buf *why) {
    struct slice rest = slice_skip(section->title, strlen("model"));
    struct slice pattern = text_unquote(rest);
    if (!slice_is_nocase(slice_head(section->title, strlen("model")), "model") || !pattern.size ||
        !isspace((unsigned char)rest.data[0]))
        return explain(why,
                       "%s: unknown section [%s]; a rule starts with [model PATTERN], and other "
                       "options go above the first section",
                       section->where, section->title.data);
    VEC_EACH(earlier, &config->rules)
        if (slice_is(pattern, earlier->pattern))
            return explain(why, "%s: [model %s] is given twice, and only the first would count",
                           section->where, earlier->pattern);
    rule->pattern = arena_copy(&config->arena, pattern).data;
    return true;
}

bool rule_load(struct config *config, const struct ini_section *section, struct buf *why) {
    struct rule rule = {.upstream = config->upstream,
                        .on_loss = config->on_loss,
                        .upstream_stream = config->upstream_stream};
    if (!read_pattern(config, section, &rule, why))
        return false;
    struct settings settings = settings_new(rule_options, &config->arena);
    settings.files = &config->files;
    VEC_EACH(entry, &section->entries) {
        if (!settings_find(&settings, entry->key) && settings_find(&config->settings, entry->key))
            return explain(why,
                           "%s: %s cannot be set for one model; move it above the first section",
                           entry->where, entry->key.data);
        if (!settings_read_key(&settings, entry->where, entry->key, entry->value, why))
            return false;
    }
    if (!settings_apply(&settings, &rule, why))
        return false;
    rule.sets_upstream = settings_find(&settings, S("upstream"))->listed_at;
    rule.sets_old_upstream = settings_find(&settings, S("old-upstream"))->listed_at;
    rule.sets_chat = settings_find(&settings, S("chat"))->listed_at;
    if (!rule.sets_old_upstream)
        rule.old_upstream = rule.upstream;
    rule.routes_other_paths = rule.sets_upstream && !rule.rename && strcmp(rule.pattern, "*") != 0;
    config->routes_other_paths |= rule.routes_other_paths;
    config->renames |= rule.rename != NULL;
    VEC_PUSH(&config->rules, rule);
    return true;
}

const struct rule *rule_find(const struct config *config, struct slice model) {
    /* fnmatch() needs a C string, but cutting the name short could make it match another model's
     * rule. So a NUL, or the tail of an overlong name, becomes a newline, which only a wildcard can
     * match. */
    char name[MAX_MODEL_LEN + 2];
    size_t size = config->rules.count ? MIN(model.size, (size_t)MAX_MODEL_LEN + 1) : 0;
    for (size_t at = 0; at < size; at++)
        name[at] = (char)(model.data[at] && at < MAX_MODEL_LEN ? model.data[at] : '\n');
    name[size] = '\0';
    VEC_EACH(rule, &config->rules)
        if (fnmatch(rule->pattern, name, 0) == 0)
            return rule;
    return NULL;
}
