/* An error is read from its `param` and `code` first, since a message may quote the request. A
 * wrong guess from the message costs only a resend: nothing is learned unless that succeeds. */
#include "bridge/rejection.h"

#include <ctype.h>

#include "translate/request/fields.h"

/* The cause is named early in a message. */
enum { SEARCHED_LEN = 1024 };

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool contains_any(const struct buf *text, const char *const *parts) {
    for (; *parts; parts++)
        if (slice_contains_nocase(slice_head(buf_slice(text), SEARCHED_LEN), *parts))
            return true;
    return false;
}

static bool has_final_code(const struct api_error *error) {
    const char *const *parts =
        ANY_OF("policy", "content_filter", "contentfilter", "invalid_prompt", "moderat", "safety",
               "guardrail", "blocked", "flagged", "prohibited", "inspection_failed",
               "context_length", "context_size", "context_window", "quota", "billing", "credit",
               "spend_limit", "rate_limit", "api_key", "authenticat", "permission");
    return contains_any(&error->code, parts) || contains_any(&error->type, parts) ||
           contains_any(&error->extras, ANY_OF("\"content_filter", "policy", "context_length",
                                               "moderation", "\"flagged"));
}

bool rejection_is_final(const struct api_error *error) {
    return has_final_code(error) ||
           contains_any(&error->message,
                        ANY_OF("policy", "policies", "content filter", "safety system", "flagged",
                               "violat", "inappropriate", "content exists risk", "context length",
                               "context window", "context size", "prompt is too long",
                               "prompt length", "api key", "quota", "credit balance"));
}

bool rejection_is_by_endpoint(const struct api_error *error) {
    int status = error->status;
    return (status == 400 || status == 404 || status == 405 || status == 422 || status == 501) &&
           !rejection_is_final(error);
}

bool rejection_is_of_stale_reasoning(const struct api_error *error) {
    return contains_any(&error->code, ANY_OF("encrypted_content")) ||
           contains_any(&error->message,
                        ANY_OF("encrypted content", "encrypted_content", "decrypt"));
}

/* Searches without regard to case or underscores, so that top_p finds topP. */
static bool mentions_name(struct slice text, struct slice name) {
    for (size_t start = 0; start < text.size; start++) {
        size_t at = start;
        size_t matched = 0;
        for (; matched < name.size && at < text.size; matched++) {
            if (tolower((unsigned char)text.data[at]) == name.data[matched])
                at++;
            else if (name.data[matched] != '_')
                break;
        }
        if (matched == name.size && (start == 0 || !isalnum((unsigned char)text.data[start - 1])) &&
            (at == text.size || !isalnum((unsigned char)text.data[at])))
            return true;
    }
    return false;
}

/* Whether the error is about the request's field of that name. */
static bool names(const struct api_error *error, const char *name) {
    struct slice param = buf_slice(&error->param);
    if (!name || !param.size)
        return name &&
               mentions_name(slice_head(buf_slice(&error->message), SEARCHED_LEN), slice_of(name));
    return slice_take_prefix(&param, name) && (!param.size || strchr(".[", param.data[0]));
}

static bool says_unsupported(const struct api_error *error) {
    const char *const *words = ANY_OF("unsupported", "not support", "unknown", "unrecognized",
                                      "not permitted", "not allowed");
    return contains_any(&error->code, words) || contains_any(&error->message, words);
}

static bool is_chat_only_model(const struct api_error *error) {
    struct slice message = slice_head(buf_slice(&error->message), SEARCHED_LEN);
    return slice_is(buf_slice(&error->code), "unsupported_api_for_model") ||
           ((!error->param.size || names(error, "model")) && mentions_name(message, S("model")) &&
            contains_any(&error->message, ANY_OF("not supported with the Responses API",
                                                 "not supported with Responses API")));
}

/* The fields that the error names, of those that were sent and may be left out. */
static field_set droppable_fields_named(const struct api_error *error, struct attempt attempt) {
    field_set found = 0;
    if (contains_any(&error->code, ANY_OF("min_value", "max_value", "invalid_type")))
        return found; /* a bad value says nothing of the model */
    for (size_t at = 0; at < field_mapping_count; at++) {
        const struct field_mapping *mapping = &field_mappings[at];
        const json *value = chat_request_get(attempt.request, mapping->chat.data);
        if (attempt.translation->fields_sent >> at & 1 && value &&
            may_drop_field(mapping, value, attempt.options->renamed) &&
            (names(error, mapping->chat.data) || names(error, mapping->responses)))
            found |= field_bit(mapping);
    }
    field_set penalties = field_set_of(S("frequency_penalty presence_penalty"));
    return found & penalties ? found | penalties : found;
}

/* Another form in which the reasoning of earlier turns may be taken. */
static unsigned reasoning_quirk_named(const struct api_error *error, struct attempt attempt) {
    const struct translation *sent = attempt.translation;
    if (sent->omits_reasoning_text &&
        contains_any(&error->message,
                     ANY_OF("reasoning_text", "reasoning_content", "thinking mode")))
        return QUIRK_NEEDS_REASONING_TEXT;
    if (attempt.options->capabilities.quirks & (QUIRK_NEEDS_ITEM_IDS | QUIRK_NO_ITEM_IDS) ||
        rejection_is_of_stale_reasoning(error))
        return 0;
    bool names_id = slice_ends_with(buf_slice(&error->param), ".id") ||
                    mentions_name(slice_head(buf_slice(&error->message), SEARCHED_LEN), S("id"));
    if (sent->omits_item_ids &&
        (contains_any(&error->code, ANY_OF("invalid_payload")) ||
         (names_id && contains_any(&error->message, ANY_OF("missing", "require")))))
        return QUIRK_NEEDS_ITEM_IDS;
    if (sent->sends_item_ids &&
        (names_id || contains_any(&error->message, ANY_OF("following item"))))
        return QUIRK_NO_ITEM_IDS;
    return 0;
}

static unsigned quirk_named(const struct api_error *error, const struct translation *sent) {
    if (!sent->streams && contains_any(&error->message, ANY_OF("stream must be set to true")))
        return QUIRK_ALWAYS_STREAMS;
    if (sent->streams && names(error, "stream") &&
        (error->param.size || says_unsupported(error) || names(error, "verified")))
        return QUIRK_NEVER_STREAMS;
    if (sent->limit_sent && names(error, "max_output_tokens") && says_unsupported(error) &&
        !contains_any(&error->code, ANY_OF("value")))
        return QUIRK_NO_TOKEN_LIMIT;
    if (sent->asks_for_reasoning &&
        (names(error, "include") ||
         contains_any(&error->message, ANY_OF("encrypted content is not supported"))))
        return QUIRK_NO_REASONING_INCLUDE;
    if (says_unsupported(error) &&
        contains_any(&error->message,
                     ANY_OF("'system'", "\"system\"", "system message", "system role")))
        return QUIRK_NO_SYSTEM_ROLE;
    return 0;
}

/* Whether it may be our allowance for reasoning that took the token limit past the model's. */
static bool blames_allowance(const struct api_error *error, const struct translation *sent) {
    if (!sent->adds_allowance)
        return false;
    struct buf limit = {0};
    buf_add_int(&limit, sent->limit_sent);
    bool blames = names(error, "max_output_tokens") || names(error, "max_tokens") ||
                  mentions_name(buf_slice(&error->message), buf_slice(&limit));
    buf_free(&limit);
    return blames;
}

struct remedy remedy_for(int status, const struct api_error *error, struct attempt attempt) {
    const struct translation *sent = attempt.translation;
    bool is_rejection = status == 400 || status == 422;
    if ((is_rejection || status == 404) && is_chat_only_model(error))
        return (struct remedy){REMEDY_CHAT_MODEL, {.quirks = QUIRK_CHAT_ONLY}};
    /* A 404 for an item says that the upstream has looked for carried reasoning by its id. */
    is_rejection |=
        status == 404 && sent->carries_reasoning && contains_any(&error->message, ANY_OF("item"));
    if (!is_rejection)
        return (struct remedy){.kind = REMEDY_NONE};
    struct capabilities named = {.dropped = droppable_fields_named(error, attempt),
                                 .quirks = quirk_named(error, sent)};
    if (capabilities_include(attempt.options->capabilities, named))
        named.quirks = reasoning_quirk_named(error, attempt);
    bool is_adjustable = !capabilities_include(attempt.options->capabilities, named);
    bool is_final =
        is_adjustable && error->param.size ? has_final_code(error) : rejection_is_final(error);
    if (is_adjustable && !is_final)
        return (struct remedy){REMEDY_ADJUST, named};
    if (blames_allowance(error, sent))
        return (struct remedy){.kind = REMEDY_WITHOUT_ALLOWANCE};
    if (is_final)
        return (struct remedy){.kind = REMEDY_NONE};
    return (struct remedy){.kind = sent->carries_reasoning ? REMEDY_WITHOUT_REASONING
                                                           : REMEDY_LAST_RESORT};
}
