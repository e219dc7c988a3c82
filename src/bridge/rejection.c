/* An error is read from its `param` and `code` first, since a message may quote the request. A
 * wrong guess from the message costs only a resend: nothing is learned unless that succeeds. */
#include "bridge/rejection.h"

#include <ctype.h>

#include "bridge/error_search.h"
#include "translate/reply/upstream_error.h"
#include "translate/request/fields.h"

static const char *const policy_phrases[] = {"policy",
                                             "policies",
                                             "content filter",
                                             "moderat",
                                             "guardrail",
                                             "blocked",
                                             "flagged",
                                             "prohibited",
                                             "inappropriate",
                                             "violat",
                                             "unsafe",
                                             "jailbreak",
                                             "safety system",
                                             "sensitive content",
                                             "content exists risk",
                                             "invalid prompt",
                                             "inspection failed",
                                             NULL};

static const char *const length_phrases[] = {"context length",
                                             "context size",
                                             "context window",
                                             "prompt is too long",
                                             "input is too long",
                                             "prompt length",
                                             "prompt tokens",
                                             "input token",
                                             "model len",
                                             "reduce the length",
                                             NULL};

static const char *const account_phrases[] = {
    "api key",      "authentication", "unauthenticated", "authorization",
    "unauthorized", "invalid token",  "permission",      "quota",
    "billing",      "credit",         "balance",         "funds",
    "spend limit",  "usage limit",    "rate limit",      NULL};

static bool has_final_code(const struct api_error *error) {
    return error_has_code(error, policy_phrases) || error_has_code(error, length_phrases) ||
           error_has_code(error, account_phrases) || error_has_code(error, ANY_OF("safety"));
}

/* An error about a parameter or a schema quotes the names of the request's fields and tools, so a
 * phrase in its message may be just such a name. */
static bool is_about_syntax(const struct api_error *error) {
    return has_phrase(&error->code, ANY_OF("parameter", "schema", "invalid type")) ||
           has_phrase(&error->message, ANY_OF("schema"));
}

static bool has_final_details(const struct api_error *error) {
    return has_phrase(&error->extras, ANY_OF("\"content filter", "policy", "context length",
                                             "moderation", "\"flagged"));
}

static bool says_final(const struct api_error *error) {
    return has_final_code(error) ||
           (!is_about_syntax(error) &&
            (has_final_details(error) || has_phrase(&error->message, policy_phrases) ||
             has_phrase(&error->message, length_phrases) ||
             has_phrase(&error->message, account_phrases)));
}

bool rejection_is_final(const struct api_error *error) {
    struct api_error wrapped = {0};
    bool is_final = upstream_error_unwrap(error, &wrapped)
                        ? has_final_code(error) || says_final(&wrapped)
                        : says_final(error);
    api_error_free(&wrapped);
    return is_final;
}

bool rejection_is_by_endpoint(const struct api_error *error) {
    int status = error->status;
    return (status == 400 || status == 404 || status == 405 || status == 422 || status == 501) &&
           !rejection_is_final(error);
}

bool rejection_is_of_stale_reasoning(const struct api_error *error) {
    return has_phrase(&error->code, ANY_OF("encrypted content")) ||
           has_phrase(&error->message, ANY_OF("encrypted content", "decrypt"));
}

bool rejection_may_be_of_reasoning(const struct api_error *error) {
    return rejection_is_of_stale_reasoning(error) ||
           (rejection_is_by_endpoint(error) && !is_about_syntax(error) &&
            !error_has_code(error, ANY_OF("image", "file", "model")));
}

static bool says_unsupported(const struct api_error *error) {
    const char *const *phrases =
        ANY_OF("unsupported", "not support", "n't support", "unknown", "unrecognized", "unexpected",
               "not permitted", "not allowed", "not enabled", "not available", "deprecated");
    return has_phrase(&error->code, phrases) || has_phrase(&error->message, phrases);
}

static bool says_model_needs_chat(const struct api_error *error) {
    return slice_is(buf_slice(&error->code), "unsupported_api_for_model") ||
           (!error_blamed_field(error).size && error_mentions(error, S("model")) &&
            has_phrase(&error->message,
                       ANY_OF("not supported with the responses api",
                              "not supported with responses api", "not support responses api",
                              "only supported in v1/chat/completions")));
}

/* The fields that the error names, of those that were sent and may be left out. */
static field_set droppable_fields_named(const struct api_error *error, struct attempt attempt) {
    field_set found = 0;
    if (has_phrase(&error->code, ANY_OF("min_value", "max_value", "invalid_type")))
        return found; /* a bad value says nothing of the model */
    for (size_t at = 0; at < field_mapping_count; at++) {
        const struct field_mapping *mapping = &field_mappings[at];
        const json *value = chat_request_get(attempt.request, mapping->chat.data);
        if (attempt.translation->fields_sent >> at & 1 && value &&
            may_drop_field(mapping, value, attempt.options->renamed) &&
            (error_names(error, mapping->chat.data) || error_names(error, mapping->responses)))
            found |= field_bit(mapping);
    }
    field_set penalties = field_set_of(S("frequency_penalty presence_penalty"));
    return found & penalties ? found | penalties : found;
}

/* The quirk, if any, by which the error asks for carried reasoning in another form. */
static unsigned reasoning_quirk_named(const struct api_error *error, struct attempt attempt) {
    const struct translation *sent = attempt.translation;
    if (sent->omits_reasoning_text &&
        has_phrase(&error->message, ANY_OF("reasoning_text", "reasoning_content", "thinking mode")))
        return QUIRK_NEEDS_REASONING_TEXT;
    if (attempt.options->capabilities.quirks & (QUIRK_NEEDS_ITEM_IDS | QUIRK_NO_ITEM_IDS) ||
        rejection_is_of_stale_reasoning(error))
        return 0;
    bool names_id =
        slice_ends_with(error_blamed_field(error), ".id") || error_mentions(error, S("id"));
    if (sent->omits_item_ids &&
        (has_phrase(&error->code, ANY_OF("invalid_payload")) ||
         (names_id && has_phrase(&error->message, ANY_OF("missing", "require")))))
        return QUIRK_NEEDS_ITEM_IDS;
    if (sent->sends_item_ids && (names_id || has_phrase(&error->message, ANY_OF("following item"))))
        return QUIRK_NO_ITEM_IDS;
    return 0;
}

static unsigned quirk_named(const struct api_error *error, const struct translation *sent) {
    if (!sent->streams && has_phrase(&error->message, ANY_OF("stream must be set to true")))
        return QUIRK_ALWAYS_STREAMS;
    if (sent->streams && error_names(error, "stream") &&
        (error_blamed_field(error).size || says_unsupported(error) ||
         error_names(error, "verified")))
        return QUIRK_NEVER_STREAMS;
    if (sent->limit_sent && error_names(error, "max_output_tokens") && says_unsupported(error) &&
        !has_phrase(&error->code, ANY_OF("value")))
        return QUIRK_NO_TOKEN_LIMIT;
    if (sent->asks_for_reasoning &&
        (error_names(error, "include") ||
         has_phrase(&error->message, ANY_OF("encrypted content is not supported"))))
        return QUIRK_NO_REASONING_INCLUDE;
    if (says_unsupported(error) &&
        has_phrase(&error->message,
                   ANY_OF("'system'", "\"system\"", "system message", "system role")))
        return QUIRK_NO_SYSTEM_ROLE;
    return 0;
}

static bool names_limit(const struct api_error *error) {
    return error_names(error, "max_output_tokens") || error_names(error, "max_tokens");
}

/* The model's highest token limit, if the error gives one that the allowance went past; else 0. */
static int64_t highest_limit_named(const struct api_error *error, const struct translation *sent) {
    enum { LOWEST_PLAUSIBLE = 1000 }; /* a smaller number may be an HTTP status */
    int64_t highest = 0;
    if (!sent->adds_allowance || !names_limit(error) || says_final(error))
        return 0;
    for (struct slice words = buf_slice(&error->message); words.size;) {
        struct slice word = slice_take_until(&words, ' ');
        while (word.size && ispunct((unsigned char)word.data[word.size - 1]))
            word.size--;
        uint64_t number = 0;
        if (slice_to_uint(word, &number) && number >= LOWEST_PLAUSIBLE &&
            number < (uint64_t)sent->limit_sent)
            highest = MAX(highest, (int64_t)number);
    }
    return highest;
}

/* Whether the allowance for reasoning may have raised the token limit past what the model takes. */
static bool blames_allowance(const struct api_error *error, const struct translation *sent) {
    if (!sent->adds_allowance)
        return false;
    struct buf limit = {0};
    buf_add_int(&limit, sent->limit_sent);
    bool blames = names_limit(error) || error_mentions(error, buf_slice(&limit)) ||
                  error_has_code(error, length_phrases) ||
                  has_phrase(&error->message, length_phrases);
    buf_free(&limit);
    return blames;
}

static struct rejection read_unwrapped(const struct api_error *error, struct attempt attempt) {
    const struct translation *sent = attempt.translation;
    struct capabilities named = {.dropped = droppable_fields_named(error, attempt),
                                 .quirks = quirk_named(error, sent),
                                 .highest_limit = highest_limit_named(error, sent)};
    if (capabilities_include(attempt.options->capabilities, named))
        named.quirks = reasoning_quirk_named(error, attempt);
    bool is_new = !capabilities_include(attempt.options->capabilities, named);
    /* Once the cause is certain, only the code can make the error final, and not its wording. */
    bool is_cause_certain = (is_new && error_blamed_field(error).size) ||
                            (sent->carries_reasoning && rejection_is_of_stale_reasoning(error));
    return (struct rejection){
        .named = named,
        .is_final = is_cause_certain ? has_final_code(error) : says_final(error),
        .says_unsupported = says_unsupported(error),
        .model_needs_chat = says_model_needs_chat(error),
        .blames_allowance = blames_allowance(error, sent),
        .mentions_item = has_phrase(&error->message, ANY_OF("item")),
    };
}

struct rejection rejection_read(const struct api_error *error, struct attempt attempt) {
    struct api_error wrapped = {0};
    bool is_wrapped = !has_final_code(error) && upstream_error_unwrap(error, &wrapped);
    struct rejection rejection = read_unwrapped(is_wrapped ? &wrapped : error, attempt);
    api_error_free(&wrapped);
    return rejection;
}
