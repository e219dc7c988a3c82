#include "bridge/remedy.h"

/* A rejected allowance (extra tokens for reasoning) is cut to a quarter, or to 0 if it is already
 * this small. */
enum { LEAST_ALLOWANCE = 1024 };

static const struct remedy NO_REMEDY = {.kind = REMEDY_NONE};
static const struct remedy LAST_RESORT = {.kind = REMEDY_LAST_RESORT};

static struct remedy less_allowance(struct attempt attempt) {
    int64_t allowance = attempt.options->reasoning_allowance;
    return (struct remedy){REMEDY_LESS_ALLOWANCE,
                           .allowance = allowance > LEAST_ALLOWANCE ? allowance / 4 : 0};
}

/* Resends without the reasoning effort that the proxy added. That lets the model reason as much as
 * it likes, which is costly. So later requests omit the effort only after a second such
 * rejection. */
static struct remedy without_effort(struct rejection rejection, struct attempt attempt) {
    struct remedy remedy = {REMEDY_ADJUST,
                            .adjustment.dropped = field_set_of(S("reasoning_effort"))};
    if (!rejection.is_about_form && attempt.options->capabilities.quirks & QUIRK_REJECTED_EFFORT)
        remedy.lesson = remedy.adjustment;
    else if (!rejection.is_about_form)
        remedy.lesson.quirks = QUIRK_REJECTED_EFFORT;
    return remedy;
}

static struct remedy remedy_for_bad_request(struct rejection rejection, struct attempt attempt) {
    if (!rejection.is_final &&
        !capabilities_include(attempt.options->capabilities, rejection.named))
        return (struct remedy){REMEDY_ADJUST, .adjustment = rejection.named,
                               .lesson = rejection.lesson};
    if (rejection.blames_allowance)
        return less_allowance(attempt);
    if (rejection.is_final)
        return NO_REMEDY;
    /* The reasoning and the effort that the proxy itself added must never make the request fail. */
    if (attempt.translation->carries_reasoning)
        return (struct remedy){.kind = REMEDY_WITHOUT_REASONING};
    if (attempt.translation->adds_effort && (!rejection.is_about_form || rejection.mentions_effort))
        return without_effort(rejection, attempt);
    return rejection.is_about_form || rejection.names_endpoint ? LAST_RESORT : NO_REMEDY;
}

struct remedy remedy_for(int status, const struct api_error *error, struct attempt attempt) {
    bool is_bad_request = status == 400 || status == 422;
    bool is_not_served = status == 404 || status == 405 || status == 501;
    if (!is_bad_request && !is_not_served && status != 402 && status != 500)
        return NO_REMEDY;
    struct rejection rejection = rejection_read(error, attempt);
    if (status == 402) /* out of credit; a lower token limit may still be affordable */
        return rejection.blames_allowance ? less_allowance(attempt) : NO_REMEDY;
    if (rejection.model_needs_chat && !rejection.is_final)
        return (struct remedy){.kind = REMEDY_CHAT_MODEL};
    /* A 404 that mentions an item means that the upstream tried to look up carried reasoning by its
     * id. */
    if (is_bad_request ||
        (status == 404 && attempt.translation->carries_reasoning && rejection.mentions_item))
        return remedy_for_bad_request(rejection, attempt);
    return is_not_served && rejection.names_endpoint && !rejection.is_final ? LAST_RESORT
                                                                            : NO_REMEDY;
}
