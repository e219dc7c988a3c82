/* Rules: the [model PATTERN] sections of the config file, which change how requests for matching
 * models are handled. */
#pragma once

#include "config/option.h"
#include "translate/request/request.h"

/* The choices for on-loss and upstream-stream, ordered as enum loss_policy and upstream_form. */
#define LOSS_NAMES "default|refuse|drop|chat"
#define FORM_NAMES "auto|always|never"

struct config;
struct ini_section;

/* Unless the section sets them, `upstream`, `on_loss` and `upstream_stream` have the global values,
 * and `old_upstream` equals the rule's `upstream`. */
struct rule {
    const char *pattern;
    const char *rename;
    struct endpoint upstream;
    const char *upstream_key;
    struct endpoint old_upstream;
    const char *old_upstream_key;
    bool sets_upstream;
    bool sets_old_upstream;
    bool sets_chat;
    bool routes_other_paths; /* its upstream also gets non-Chat requests, such as /embeddings */
    bool forward_client_key;
    struct text_list drop;
    const char *add;
    double chat;
    size_t reasoning_allowance;
    const char *server; /* NULL unless the section sets it */
    enum loss_policy on_loss;
    enum upstream_form upstream_stream;
};

extern const struct option_spec rule_options[];

/* Appends the rule for a [model PATTERN] section. Load the global options first. */
bool rule_load(struct config *config, const struct ini_section *section, struct buf *why);

/* The first rule whose pattern matches `model`, the name that the client sent; NULL if none. */
const struct rule *rule_find(const struct config *config, struct slice model);

/* Whether `rule`, which may be NULL, replaces `model` with another. */
static inline bool rule_renames(const struct rule *rule, struct slice model) {
    return rule && rule->rename && !slice_is(model, rule->rename);
}
