#include "bridge/remedy.h"

enum { LEAST_ALLOWANCE = 1024 }; /* of tokens for reasoning; less is not worth another call */

static const struct remedy NO_REMEDY = {.kind = REMEDY_NONE};

static struct remedy less_allowance(struct attempt attempt) {
    int64_t allowance = attempt.options->reasoning_allowance;
    return (struct remedy){REMEDY_LESS_ALLOWANCE,
                           .allowance = allowance > LEAST_ALLOWANCE ? allowance / 4 : 0};
}

static struct remedy remedy_for_bad_request(struct rejection rejection, struct attempt attempt) {
    if (!rejection.is_final &&
        !capabilities_include(attempt.options->capabilities, rejection.named)) {
        struct remedy remedy = {REMEDY_ADJUST, .adjustment = rejection.named,
                                .lesson = rejection.named};
        if (!rejection.says_unsupported) /* the model may take another value */
            remedy.lesson.dropped = 0;
        return remedy;
    }
    if (rejection.blames_allowance)
        return less_allowance(attempt);
    if (rejection.is_final)
        return NO_REMEDY;
    return (struct remedy){.kind = attempt.translation->carries_reasoning ? REMEDY_WITHOUT_REASONING
                                                                          : REMEDY_LAST_RESORT};
}

struct remedy remedy_for(int status, const struct api_error *error, struct attempt attempt) {
    if (status != 400 && status != 402 && status != 404 && status != 422)
        return NO_REMEDY;
    struct rejection rejection = rejection_read(error, attempt);
    if (status == 402) /* the account's credit must cover the whole token limit */
        return rejection.blames_allowance ? less_allowance(attempt) : NO_REMEDY;
    if (rejection.model_needs_chat)
        return (struct remedy){.kind = REMEDY_CHAT_MODEL};
    /* A 404 for an item says that the upstream has looked for carried reasoning by its id. */
    if (status == 404 && !(attempt.translation->carries_reasoning && rejection.mentions_item))
        return NO_REMEDY;
    return remedy_for_bad_request(rejection, attempt);
}
