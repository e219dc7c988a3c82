/* An error is read from its `param` and `code` first, since a message may quote the request. A
 * wrong guess from the message costs only a resend: nothing is learned unless that succeeds. */
#include "bridge/rejection.h"

#include <ctype.h>

#include "translate/reply/upstream_error.h"
#include "translate/request/fields.h"

/* The cause is named early in a message. */
enum { SEARCHED_LEN = 1024 };

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Without regard to case. A space in `phrase` stands for any one separator, or for none. */
static bool starts_with_phrase(struct slice text, const char *phrase) {
    for (size_t at = 0; *phrase; phrase++) {
        int next = at < text.size ? tolower((unsigned char)text.data[at]) : '\0';
        if (*phrase == ' ')
            at += next == ' ' || next == '_' || next == '-';
        else if (next == *phrase)
            at++;
        else
            return false;
    }
    return true;
}

/* The phrases are in lower case. */
static bool contains_any(const struct buf *text, const char *const *phrases) {
    struct slice head = slice_head(buf_slice(text), SEARCHED_LEN);
    for (; *phrases; phrases++)
        for (size_t start = 0; start < head.size; start++)
            if (starts_with_phrase(slice_skip(head, start), *phrases))
                return true;
    return false;
}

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

static bool has_code(const struct api_error *error, const char *const *phrases) {
    return contains_any(&error->code, phrases) || contains_any(&error->type, phrases);
}

static bool has_final_code(const struct api_error *error) {
    return has_code(error, policy_phrases) || has_code(error, length_phrases) ||
           has_code(error, account_phrases) || has_code(error, ANY_OF("safety"));
}

/* Such an error quotes the names of the request's fields and tools, which may be any word. */
static bool is_about_form(const struct api_error *error) {
    return contains_any(&error->code, ANY_OF("parameter", "schema", "invalid type")) ||
           contains_any(&error->message, ANY_OF("schema"));
}

static bool has_final_details(const struct api_error *error) {
    return contains_any(&error->extras, ANY_OF("\"content filter", "policy", "context length",
                                               "moderation", "\"flagged"));
}

static bool says_final(const struct api_error *error) {
    return has_final_code(error) ||
           (!is_about_form(error) &&
            (has_final_details(error) || contains_any(&error->message, policy_phrases) ||
             contains_any(&error->message, length_phrases) ||
             contains_any(&error->message, account_phrases)));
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
    return contains_any(&error->code, ANY_OF("encrypted content")) ||
           contains_any(&error->message, ANY_OF("encrypted content", "decrypt"));
}

bool rejection_may_be_of_reasoning(const struct api_error *error) {
    return rejection_is_of_stale_reasoning(error) ||
           (rejection_is_by_endpoint(error) && !is_about_form(error) &&
            !has_code(error, ANY_OF("image", "file", "model")));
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

/* The field that the error blames. Blaming the model says nothing of which field it objects to. */
static struct slice param_of(const struct api_error *error) {
    struct slice param = buf_slice(&error->param);
    slice_take_prefix(&param, "body.");
    return slice_is_among(param, ANY_OF("model", "None", "null")) ? S("") : param;
}

static bool mentions(const struct api_error *error, struct slice name) {
    return mentions_name(slice_head(buf_slice(&error->message), SEARCHED_LEN), name);
}

/* Whether the error is about the request's field of that name. */
static bool names(const struct api_error *error, const char *name) {
    struct slice param = param_of(error);
    if (!name || !param.size)
        return name && mentions(error, slice_of(name));
    return slice_take_prefix(&param, name) && (!param.size || strchr(".[", param.data[0]));
}

static bool says_unsupported(const struct api_error *error) {
    const char *const *phrases =
        ANY_OF("unsupported", "not support", "n't support", "unknown", "unrecognized", "unexpected",
               "not permitted", "not allowed", "not enabled", "not available", "deprecated");
    return contains_any(&error->code, phrases) || contains_any(&error->message, phrases);
}

static bool is_chat_only_model(const struct api_error *error) {
    return slice_is(buf_slice(&error->code), "unsupported_api_for_model") ||
           (!param_of(error).size && mentions(error, S("model")) &&
            contains_any(&error->message,
                         ANY_OF("not supported with the responses api",
                                "not supported with responses api", "not support responses api",
                                "only supported in v1/chat/completions")));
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
    bool names_id = slice_ends_with(param_of(error), ".id") || mentions(error, S("id"));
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
        (param_of(error).size || says_unsupported(error) || names(error, "verified")))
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

static bool names_limit(const struct api_error *error) {
    return names(error, "max_output_tokens") || names(error, "max_tokens");
}

/* The model's highest token limit, if the error gives one that our allowance went past; else 0. */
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

/* Whether it may be our allowance for reasoning that asked for more tokens than there are. */
static bool blames_allowance(const struct api_error *error, const struct translation *sent) {
    if (!sent->adds_allowance)
        return false;
    struct buf limit = {0};
    buf_add_int(&limit, sent->limit_sent);
    bool blames = names_limit(error) || mentions(error, buf_slice(&limit)) ||
                  has_code(error, length_phrases) || contains_any(&error->message, length_phrases);
    buf_free(&limit);
    return blames;
}

static struct remedy remedy_for_rejection(const struct api_error *error, struct attempt attempt) {
    const struct translation *sent = attempt.translation;
    struct capabilities named = {.dropped = droppable_fields_named(error, attempt),
                                 .quirks = quirk_named(error, sent),
                                 .highest_limit = highest_limit_named(error, sent)};
    if (capabilities_include(attempt.options->capabilities, named))
        named.quirks = reasoning_quirk_named(error, attempt);
    bool is_adjustable = !capabilities_include(attempt.options->capabilities, named);
    bool names_cause = (is_adjustable && param_of(error).size) ||
                       (sent->carries_reasoning && rejection_is_of_stale_reasoning(error));
    bool is_final = names_cause ? has_final_code(error) : says_final(error);
    if (is_adjustable && !is_final) {
        struct remedy remedy = {REMEDY_ADJUST, .adjustment = named, .lesson = named};
        if (!says_unsupported(error)) /* the model may take another value */
            remedy.lesson.dropped = 0;
        return remedy;
    }
    if (blames_allowance(error, sent))
        return (struct remedy){.kind = REMEDY_LESS_ALLOWANCE};
    if (is_final)
        return (struct remedy){.kind = REMEDY_NONE};
    return (struct remedy){.kind = sent->carries_reasoning ? REMEDY_WITHOUT_REASONING
                                                           : REMEDY_LAST_RESORT};
}

static struct remedy remedy_for_cause(int status, const struct api_error *error,
                                      struct attempt attempt) {
    const struct translation *sent = attempt.translation;
    bool is_rejection = status == 400 || status == 422;
    if ((is_rejection || status == 404) && is_chat_only_model(error))
        return (struct remedy){.kind = REMEDY_CHAT_MODEL};
    if (status == 402 && blames_allowance(error, sent)) /* the credit must cover the whole limit */
        return (struct remedy){.kind = REMEDY_LESS_ALLOWANCE};
    /* A 404 for an item says that the upstream has looked for carried reasoning by its id. */
    is_rejection |=
        status == 404 && sent->carries_reasoning && contains_any(&error->message, ANY_OF("item"));
    return is_rejection ? remedy_for_rejection(error, attempt)
                        : (struct remedy){.kind = REMEDY_NONE};
}

struct remedy remedy_for(int status, const struct api_error *error, struct attempt attempt) {
    struct api_error wrapped = {0};
    bool is_wrapped = !has_final_code(error) && upstream_error_unwrap(error, &wrapped);
    struct remedy remedy = remedy_for_cause(status, is_wrapped ? &wrapped : error, attempt);
    api_error_free(&wrapped);
    return remedy;
}
