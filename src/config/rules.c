#include "config/rules.h"

#include <ctype.h>
#include <fnmatch.h>

#include "config/config.h"
#include "config/ini_file.h"
#include "config/text.h"

enum { LONGEST_MODEL = 1024 };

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
            return explain(input->why, "'%.*s' is for the client to set", SLICE_ARGS(name));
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
    OPTION(struct rule, upstream, "upstream", endpoint, NULL,
           "Base URL for these models, in place of the global one"),
    OPTION(struct rule, upstream_key, "upstream-key", key, NULL, "Key to send with these models"),
    OPTION(struct rule, forward_client_key, "forward-client-key", toggle, "off",
           "Send the client's credential even though the upstream is another origin"),
    OPTION(struct rule, drop, "drop", fields, NULL,
           "Top-level fields to remove from each request, split by commas"),
    OPTION(struct rule, add, "add", additions, NULL,
           "Object of fields to add where the client did not set them; its tools join the "
           "client's. The old endpoint never gets them"),
    OPTION(struct rule, chat, "chat", share, "none",
           "Conversations to send to the old Chat endpoint: all, none or a percentage"),
    OPTION(struct rule, on_loss, "on-loss", choice, NULL, "In place of the global option",
           .value = LOSS_NAMES),
    OPTION(struct rule, upstream_stream, "upstream-stream", choice, NULL,
           "In place of the global option", .value = FORM_NAMES),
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
    VEC_EACH(entry, &section->entries) {
        if (!settings_find(&settings, entry->key) && settings_find(&config->settings, entry->key))
            return explain(why, "%s: %s is not set by model; move it above the first section",
                           entry->where, entry->key.data);
        if (!settings_read_key(&settings, entry->where, entry->key, entry->value, why))
            return false;
    }
    if (!settings_apply(&settings, &rule, why))
        return false;
    VEC_PUSH(&config->rules, rule);
    return true;
}

const struct rule *rule_find(const struct config *config, struct slice model) {
    /* A NUL becomes a byte that only a wildcard matches, and so does the tail of an absurd name:
     * neither may pass for another model, nor slip past [model *]. */
    char name[LONGEST_MODEL + 2];
    size_t size = config->rules.count ? MIN(model.size, (size_t)LONGEST_MODEL + 1) : 0;
    for (size_t at = 0; at < size; at++)
        name[at] = (char)(model.data[at] && at < LONGEST_MODEL ? model.data[at] : '\n');
    name[size] = '\0';
    VEC_EACH(rule, &config->rules)
        if (fnmatch(rule->pattern, name, 0) == 0)
            return rule;
    return NULL;
}

void rule_apply(const struct rule *rule, struct chat_request *request) {
    if (!rule)
        return;
    for (size_t at = 0; at < rule->drop.count; at++) {
        struct slice field = slice_of(rule->drop.items[at]);
        bool was_set = json_is_set(chat_request_get(request, field.data));
        if (chat_request_remove(request, field) && was_set)
            changes_note(&request->changes, field, FATE_DROPPED);
    }
    if (rule->rename && !slice_is(chat_request_model(request), rule->rename)) {
        chat_request_set_model(request, slice_of(rule->rename));
        changes_note(&request->changes, S("model"), FATE_RENAMED);
    }
    if (rule->add)
        chat_request_add(request, slice_of(rule->add));
}

/* Every turn repeats the first user message. Only its text counts, because clients respell the
 * rest: a string turns into a text part, or an old image is taken out. */
static uint64_t hash_conversation(struct chat_request *request) {
    const json *message = json_first(chat_request_get(request, "messages"));
    while (message && !json_is(json_get(message, "role"), "user"))
        message = json_next(message);
    const json *content = json_get(message, "content");
    if (json_kind(content) != JSON_ARRAY)
        return hash_quick(0, json_text(&request->arena, content));
    struct buf text = {0};
    JSON_EACH(part, content)
        buf_add(&text, json_text(&request->arena, json_get(part, "text")));
    uint64_t hash = hash_quick(0, buf_slice(&text));
    buf_free(&text);
    return hash;
}

enum route rule_route(const struct rule *rule, struct chat_request *request) {
    if (!rule || rule->chat <= 0)
        return ROUTE_RESPONSES;
    if (rule->chat >= 1)
        return ROUTE_CHAT;
    if (json_is_set(chat_request_get(request, "previous_response_id")) ||
        json_is_set(chat_request_get(request, "conversation")))
        return ROUTE_RESPONSES;
    double place = (double)(hash_conversation(request) >> 11) * 0x1p-53; /* from 0 up to 1 */
    return place < rule->chat ? ROUTE_CHAT : ROUTE_RESPONSES;
}

struct destination rule_destination(const struct config *config, const struct rule *rule) {
    struct destination to = {&config->upstream, CREDENTIAL_NONE, NULL, config->on_loss,
                             config->upstream_stream};
    if (rule)
        to = (struct destination){&rule->upstream, CREDENTIAL_NONE, rule->upstream_key,
                                  rule->on_loss, rule->upstream_stream};
    bool is_home = !rule || strcmp(rule->upstream.origin, config->upstream.origin) == 0;
    if (!to.key && is_home)
        to.key = config->upstream_key;
    /* With client keys, what a client presents is the proxy's own secret. */
    if (to.key)
        to.credential = CREDENTIAL_HELD;
    else if (!config->client_keys.count && (is_home || rule->forward_client_key))
        to.credential = CREDENTIAL_CLIENTS;
    return to;
}
