/* Chooses a renamed model's reasoning effort, and its allowance of reasoning tokens. */
#include "translate/request/fields.h"

static enum effort effort_of(const json *name) {
    for (enum effort each = EFFORT_NONE; each < EFFORT_COUNT; each++)
        if (json_is(name, effort_name(each)))
            return each;
    return EFFORT_UNSET;
}

/* The available effort that is nearest to `wanted`. A tie goes to the lower effort, which is
 * faster. */
static enum effort nearest(enum effort wanted, effort_set available) {
    for (unsigned distance = 0; distance < EFFORT_COUNT; distance++) {
        if (distance < wanted && available & effort_bit(wanted - distance))
            return wanted - distance;
        if (available & effort_bit(wanted + distance))
            return wanted + distance;
    }
    return EFFORT_UNSET;
}

static const json *given_effort(const struct context *c) {
    const json *effort = get_field(c, "reasoning_effort");
    effort = json_is_empty(effort) ? json_get(get_field(c, "reasoning"), "effort") : effort;
    return json_is_empty(effort) ? NULL : effort;
}

void choose_effort(struct context *c) {
    const struct request_options *options = c->options;
    if (!options->renamed)
        return;
    const json *given = given_effort(c);
    enum effort wanted = given                    ? effort_of(given)
                         : options->reasons_least ? EFFORT_NONE
                                                  : EFFORT_UNSET;
    if (!wanted)
        return; /* no effort was given, or an unknown one, which the upstream can judge */
    const struct path *path = AT_FIELD("reasoning_effort");
    field_set field = field_set_of(slice_of(path->key));
    bool takes_any = !(options->capabilities.dropped & field);
    c->is_effort_chosen = true;
    c->out->effort =
        nearest(wanted, takes_any ? ALL_EFFORTS & ~options->capabilities.missing_efforts : 0);
    c->out->fields_sent |= c->out->effort ? field : 0;
    if (c->out->effort == EFFORT_NONE && has_quirk(c, QUIRK_THINKS_BY_TEMPLATE) &&
        !get_field(c, "chat_template_kwargs"))
        json_put_raw(c->json, "chat_template_kwargs", S("{\"enable_thinking\":false}"));
    c->out->adds_effort = !given && c->out->effort;
    if (c->out->adds_effort)
        changes_note(&c->out->changes, slice_of(path->key), FATE_ADDED);
    else if (given && !c->out->effort)
        dropped(c, path, "this model does not take it");
    else if (given && c->out->effort != wanted)
        emulated(c, path);
}

int64_t reasoning_allowance(const struct context *c, int64_t limit) {
    if (!c->options->reasoning_allowance)
        return 0;
    bool is_asked =
        c->is_effort_chosen ? c->out->effort > EFFORT_NONE : !json_is(given_effort(c), "none");
    bool reasons =
        (is_asked || has_quirk(c, QUIRK_REASONS)) && !has_quirk(c, QUIRK_DOES_NOT_REASON);
    int64_t highest = c->options->capabilities.highest_limit;
    int64_t room = highest ? MAX(highest - limit, 0) : INT64_MAX - limit;
    c->out->spec.lacks_allowance = !reasons && room > 0 && !has_quirk(c, QUIRK_NO_TOKEN_LIMIT);
    return reasons ? MIN(c->options->reasoning_allowance, room) : 0;
}
