#include "bridge/models.h"

#include "json/write.h"

static bool renames_literal_name(const struct config *config, const struct rule *rule) {
    return rule_renames(rule, slice_of(rule->pattern)) && !strpbrk(rule->pattern, "*?[\\") &&
           rule_find(config, slice_of(rule->pattern)) == rule;
}

bool models_has_old_names(const struct config *config) {
    VEC_EACH(rule, &config->rules)
        if (renames_literal_name(config, rule))
            return true;
    return false;
}

/* The parsed body; NULL unless the reply is a 200 with valid JSON. */
static const json *parse(struct collector *reply, struct arena *arena) {
    struct slice text = buf_slice(&reply->body);
    struct json_error error;
    if (reply->status != 200)
        return NULL;
    const json *value = json_parse_claiming(arena, text, JSON_MAX_VALUES, &reply->memory, &error);
    if (!value && strcmp(error.cause, JSON_OVER_BUDGET) == 0)
        over_budget_error(&reply->error, &reply->memory, json_memory_needed(text));
    return value;
}

/* `model` may be NULL, if the upstream has not described it. */
static void put_model(struct buf *out, struct slice name, const json *model) {
    json_open_object(out, NULL);
    json_put_string(out, "id", name);
    if (model)
        json_put_members_except(out, model, (const char *const[]){"id", NULL});
    else
        json_put_raw(out, NULL, S("\"object\":\"model\",\"created\":0,\"owned_by\":\"system\""));
    json_close_object(out);
}

static const json *find_model(const json *models, const char *name) {
    JSON_EACH(model, models)
        if (json_is(json_get(model, "id"), name))
            return model;
    return NULL;
}

static void put_old_names(struct buf *out, const struct config *config, const json *models) {
    VEC_EACH(rule, &config->rules) {
        if (!renames_literal_name(config, rule) || find_model(models, rule->pattern))
            continue;
        bool is_listed_here = strcmp(rule->upstream.origin, config->upstream.origin) == 0;
        put_model(out, slice_of(rule->pattern),
                  is_listed_here ? find_model(models, rule->rename) : NULL);
    }
}

void models_rewrite_list(struct collector *reply, const struct config *config, struct buf *out) {
    struct arena arena = {0};
    const json *list = parse(reply, &arena);
    const json *models = json_get(list, "data");
    /* If the list has several pages, the old names go on the last. */
    if (json_kind(models) == JSON_ARRAY && !json_is_true(json_get(list, "has_more"))) {
        json_open_object(out, NULL);
        json_put_members_except(out, list, (const char *const[]){"data", NULL});
        json_open_array(out, "data");
        JSON_EACH(model, models)
            json_put_compact(out, NULL, model);
        put_old_names(out, config, models);
        json_close_array(out);
        json_close_object(out);
    }
    arena_free(&arena);
}

void models_rewrite_one(struct collector *reply, struct slice old_name, struct buf *out) {
    struct arena arena = {0};
    const json *model = parse(reply, &arena);
    if (json_get(model, "id"))
        put_model(out, old_name, model);
    arena_free(&arena);
}
