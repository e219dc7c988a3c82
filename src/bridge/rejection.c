#include "bridge/rejection.h"

/* The cause is named early; what follows may quote the request. */
enum { SEARCHED = 1024 };

static bool mentions(const struct api_error *error, const char *words) {
    return slice_contains_nocase(slice_head(buf_slice(&error->message), SEARCHED), words) ||
           slice_contains(buf_slice(&error->param), words) ||
           slice_contains(buf_slice(&error->code), words);
}

static bool is_about_carried(const struct api_error *error) {
    if (slice_starts_with(buf_slice(&error->param), "reasoning") ||
        mentions(error, "reasoning.effort"))
        return false;
    /* llama.cpp and vLLM say only that an item of the input is malformed. */
    return mentions(error, "encrypted") || mentions(error, "decrypt") ||
           mentions(error, "reasoning") || mentions(error, "phase") ||
           mentions(error, "signature") || mentions(error, "item[");
}

enum rejection rejection_of(int status, const struct api_error *error,
                            const struct translation *sent) {
    if (status != 400 && status != 404 && status != 422)
        return REJECTS_NOTHING_KNOWN;
    bool is_about_model = error->param.size == 0 || slice_is(buf_slice(&error->param), "model");
    if (is_about_model && mentions(error, "not supported with the Responses API"))
        return REJECTS_RESPONSES_API;
    if (sent->has_penalties &&
        (mentions(error, "presence_penalty") || mentions(error, "frequency_penalty") ||
         mentions(error, "presencePenalty") || mentions(error, "frequencyPenalty")))
        return REJECTS_PENALTIES;
    if (!sent->streams && mentions(error, "stream must be set to true"))
        return REJECTS_OBJECT_FORM;
    if (sent->asks_for_reasoning &&
        (slice_starts_with(buf_slice(&error->param), "include") || mentions(error, "'include'") ||
         mentions(error, "`include`") || mentions(error, "encrypted content is not supported")))
        return REJECTS_ASKING_FOR_REASONING;
    if (sent->carries_reasoning && is_about_carried(error))
        return REJECTS_CARRIED_REASONING;
    return REJECTS_NOTHING_KNOWN;
}
