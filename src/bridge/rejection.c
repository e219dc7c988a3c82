/* Misreading an error is cheap: it costs one resend to the same endpoint, and nothing is learned
 * unless that resend succeeds. */
#include "bridge/rejection.h"

#include "translate/request/fields.h"

static unsigned meanings_of(const struct api_error *error) {
    struct evidence evidence;
    evidence_read(&evidence, error, (struct attempt){0});
    evidence_free(&evidence);
    return evidence.meanings;
}

bool rejection_is_by_endpoint(const struct api_error *error) {
    int status = error->status;
    return (status == 400 || status == 404 || status == 405 || status == 422 || status == 501) &&
           !(meanings_of(error) & MEANS_FINAL);
}

bool rejection_is_of_stale_reasoning(const struct api_error *error) {
    return meanings_of(error) & MEANS_STALE_REASONING;
}

bool rejection_may_be_of_reasoning(const struct api_error *error) {
    struct slice param = buf_slice(&error->param);
    struct slice code = buf_slice(&error->code);
    bool has_other_cause = (param.size && !slice_starts_with(param, "input")) ||
                           slice_contains(code, "image") || slice_contains(code, "file");
    return rejection_is_of_stale_reasoning(error) ||
           (rejection_is_by_endpoint(error) && !has_other_cause);
}

/* The largest whole number in the message that is below `bound`, or -1. */
static int64_t largest_number_below(const struct evidence *e, int64_t bound) {
    int64_t largest = -1;
    VEC_EACH(word, &e->text.message) {
        uint64_t number = 0;
        if (slice_to_uint(word->text, &number) && number < (uint64_t)bound)
            largest = MAX(largest, (int64_t)number);
    }
    return largest;
}

/* The fields that the error names, among those that were sent and may be dropped. */
static field_set droppable_fields_named(const struct evidence *e) {
    struct attempt attempt = e->attempt;
    field_set found = 0;
    if (e->meanings & MEANS_OUT_OF_RANGE)
        return found; /* a bad value does not mean that the model rejects the field */
    for (size_t at = 0; at < field_mapping_count; at++) {
        const struct field_mapping *mapping = &field_mappings[at];
        const json *value = chat_request_get(attempt.request, mapping->chat.data);
        bool is_named = evidence_names(e, mapping->chat.data) ||
                        evidence_names(e, mapping->responses) ||
                        (e->meanings & MEANS_LONG_CACHING_ONLY &&
                         slice_is(mapping->chat, "prompt_cache_retention"));
        if (attempt.translation->fields_sent >> at & 1 && is_named &&
            may_drop_field(mapping,
                           value ? value : json_member(attempt.request->additions, mapping->chat),
                           attempt.options->renamed))
            found |= field_bit(mapping);
    }
    /* If the error names several fields but does not call them unsupported, each might be fine on
     * its own. So drop only one of them. */
    while (!(e->meanings & MEANS_UNSUPPORTED) && found & (found - 1))
        found &= found - 1;
    field_set penalties = field_set_of(S("frequency_penalty presence_penalty"));
    return found & penalties ? found | penalties : found;
}

/* How many of the request's fields, other than the model, the message names. */
static size_t count_fields_named(const struct evidence *e) {
    size_t count = 0;
    for (size_t at = 0; at < field_mapping_count; at++)
        count += !slice_is(field_mappings[at].chat, "model") &&
                 error_find_name(&e->text, field_mappings[at].chat);
    return count;
}

/* Whether the error rejects a field itself, and not its value or its combination with another
 * field. */
static bool objects_to_field(const struct evidence *e) {
    return e->meanings & MEANS_UNSUPPORTED ||
           (!(e->meanings & MEANS_MALFORMED) && largest_number_below(e, INT64_MAX) < 0 &&
            count_fields_named(e) <= 1);
}

/* The reasoning efforts that the message lists, other than `sent`. If it has only one, that word
 * must be quoted, since "low" or "none" could be ordinary prose. */
static effort_set efforts_listed(const struct evidence *e, enum effort sent) {
    effort_set listed = 0;
    bool is_quoted = false;
    for (enum effort each = EFFORT_NONE; each < EFFORT_COUNT; each++) {
        VEC_EACH(word, &e->text.message) {
            if (each != sent && slice_is(word->text, effort_name(each))) {
                listed |= effort_bit(each);
                is_quoted |= word->style == WORD_CODE;
            }
        }
    }
    return is_quoted || listed & (listed - 1) ? listed : 0;
}

static bool mentions_effort(const struct evidence *e) {
    const struct translation *sent = e->attempt.translation;
    return evidence_quotes(e, effort_name(sent->effort)) ||
           error_find_name(&e->text, S("effort")) ||
           error_find_name(&e->text, S("reasoning_effort")) ||
           (!sent->carries_reasoning && error_find_name(&e->text, S("reasoning")));
}

/* Reads what the error says about the reasoning effort sent to a renamed model. The error may list
 * the supported efforts, reject only the effort that was sent, or reject the field altogether. */
static void read_effort(const struct evidence *e, struct capabilities *named) {
    enum effort sent = e->attempt.translation->effort;
    field_set field = field_set_of(S("reasoning_effort"));
    bool is_named = named->dropped & field || slice_is(e->blamed, "reasoning") ||
                    (!e->blamed.size && sent && mentions_effort(e));
    if (!sent)
        return;
    named->dropped &= ~field;
    if (!is_named || named->dropped || named->quirks) /* each resend makes only one change */
        return;
    effort_set listed = efforts_listed(e, sent);
    bool is_of_value = error_find_name(&e->text, slice_of(effort_name(sent))) ||
                       !(e->meanings & MEANS_UNSUPPORTED);
    if (listed)
        named->missing_efforts = ALL_EFFORTS & ~listed;
    else if (is_of_value && sent != EFFORT_LOW) /* every reasoning model supports "low" */
        named->missing_efforts =
            effort_bit(sent) | (sent == EFFORT_NONE ? effort_bit(EFFORT_MINIMAL) : 0);
    else
        named->dropped = field;
}

/* If the error asks for carried reasoning in another form, returns the matching quirk; otherwise
 * 0. */
static quirk_set reasoning_quirk_named(const struct evidence *e) {
    const struct translation *sent = e->attempt.translation;
    if (sent->omits_reasoning_text &&
        (evidence_quotes(e, "reasoning_text") || evidence_quotes(e, "reasoning_content")))
        return QUIRK_NEEDS_REASONING_TEXT;
    if (e->attempt.options->capabilities.quirks & (QUIRK_NEEDS_ITEM_IDS | QUIRK_NO_ITEM_IDS) ||
        e->meanings & MEANS_STALE_REASONING)
        return 0;
    bool names_id = slice_ends_with(e->blamed, ".id") || error_find_name(&e->text, S("id"));
    if (sent->sends_item_ids && (names_id || e->meanings & MEANS_LONE_ITEM))
        return QUIRK_NO_ITEM_IDS;
    if (sent->omits_item_ids && (names_id || e->meanings & MEANS_INVALID_PAYLOAD))
        return QUIRK_NEEDS_ITEM_IDS;
    return 0;
}

/* Like evidence_names(), but stricter, for a field such as "stream" that is also a common word. */
static bool names_as_field(const struct evidence *e, const char *name) {
    enum { FEW_WORDS = 6 };
    return evidence_names(e, name) &&
           (e->blamed.size || e->meanings & MEANS_UNSUPPORTED || evidence_quotes(e, name) ||
            e->text.message.count <= FEW_WORDS);
}

static quirk_set quirk_named(const struct evidence *e) {
    const struct translation *sent = e->attempt.translation;
    bool is_unsupported = e->meanings & MEANS_UNSUPPORTED;
    quirk_set known = e->attempt.options->capabilities.quirks;
    if (sent->is_for_chat)
        return is_unsupported && evidence_names(e, "max_tokens") ? QUIRK_NO_MAX_TOKENS : 0;
    if (!(known & (QUIRK_ALWAYS_STREAMS | QUIRK_NEVER_STREAMS)) && names_as_field(e, "stream"))
        return sent->streams ? QUIRK_NEVER_STREAMS : QUIRK_ALWAYS_STREAMS;
    if (sent->limit_sent && evidence_names(e, "max_output_tokens") && is_unsupported &&
        !error_has_code(&e->text, "value"))
        return QUIRK_NO_TOKEN_LIMIT;
    if (sent->asks_for_reasoning &&
        (slice_starts_with(e->blamed, "include") || evidence_quotes(e, "include") ||
         (is_unsupported &&
          (evidence_names(e, "include") || error_says(&e->text, "encrypted content")))))
        return QUIRK_NO_REASONING_INCLUDE;
    if (sent->asks_for_summary && evidence_names(e, "reasoning.summary"))
        return QUIRK_NO_REASONING_SUMMARY;
    if (!sent->has_instructions && names_as_field(e, "instructions"))
        return QUIRK_NEEDS_INSTRUCTIONS;
    if (evidence_was_sent(e, "role", S("system")) &&
        (e->meanings & MEANS_SYSTEM_ROLE || evidence_quotes(e, "system")))
        return QUIRK_NO_SYSTEM_ROLE;
    return 0;
}

static name_filter reserved_names_named(const struct evidence *e) {
    name_filter names = 0;
    VEC_EACH(word, &e->text.message)
        if (e->meanings & MEANS_RESERVED_NAME && word->style != WORD_DATA &&
            evidence_was_sent(e, "name", word->text))
            names |= name_filter_of(word->text);
    return names;
}

static bool names_limit(const struct evidence *e) {
    return evidence_names(e, "max_output_tokens") || evidence_names(e, "max_tokens");
}

/* The model's maximum token limit, if the error states one below the limit that was sent. Returns 0
 * if it does not, or if the proxy did not raise the limit to allow for reasoning. */
static int64_t highest_limit_named(const struct evidence *e) {
    enum { LOWEST_PLAUSIBLE = 1000 }; /* a smaller number may be an HTTP status */
    const struct translation *sent = e->attempt.translation;
    if (!sent->adds_allowance || !names_limit(e) || e->meanings & MEANS_FINAL)
        return 0;
    int64_t highest = largest_number_below(e, sent->limit_sent);
    return highest >= LOWEST_PLAUSIBLE ? highest : 0;
}

static bool blames_allowance(const struct evidence *e) {
    const struct translation *sent = e->attempt.translation;
    return sent->adds_allowance &&
           (names_limit(e) || e->meanings & MEANS_TOO_LONG ||
            largest_number_below(e, MIN(sent->limit_sent, INT64_MAX - 1) + 1) == sent->limit_sent);
}

/* Whether the error says that the model itself needs Chat. An error that names a field does not
 * count: "This model does not support tools with the Responses API" is about the tools. */
static bool says_model_needs_chat(const struct evidence *e) {
    if (e->code_meanings & MEANS_CHAT_ONLY)
        return true;
    return e->meanings & MEANS_CHAT_ONLY && !count_fields_named(e) &&
           !evidence_points_into_request(e);
}

static struct rejection judge(const struct evidence *e) {
    struct capabilities known = e->attempt.options->capabilities;
    struct capabilities named = {.dropped = droppable_fields_named(e),
                                 .quirks = quirk_named(e),
                                 .highest_limit = highest_limit_named(e),
                                 .reserved_names = reserved_names_named(e)};
    read_effort(e, &named);
    if (capabilities_include(known, named))
        named.quirks = reasoning_quirk_named(e);
    struct capabilities lesson = named;
    if (!objects_to_field(e))
        lesson.dropped = 0;
    /* If the cause is certain, a stray word such as "policy" in the message must not make the error
     * final. So only the error's code is considered then. */
    bool is_cause_certain =
        (e->blamed.size && !capabilities_include(known, named)) ||
        (e->attempt.translation->carries_reasoning && e->meanings & MEANS_STALE_REASONING);
    unsigned form_meanings = MEANS_MALFORMED | MEANS_INVALID_PAYLOAD | MEANS_OUT_OF_RANGE;
    return (struct rejection){
        .named = named,
        .lesson = lesson,
        .is_final = (is_cause_certain ? e->code_meanings : e->meanings) & MEANS_FINAL,
        .is_about_form = evidence_points_into_request(e) || e->meanings & form_meanings ||
                         e->code_meanings & MEANS_UNSUPPORTED,
        .names_endpoint = evidence_names_endpoint(e),
        .model_needs_chat = says_model_needs_chat(e),
        .blames_allowance = blames_allowance(e),
        .mentions_effort = e->attempt.translation->effort && mentions_effort(e),
        .mentions_item = error_find_name(&e->text, S("item")),
    };
}

struct rejection rejection_read(const struct api_error *error, struct attempt attempt) {
    struct evidence evidence;
    evidence_read(&evidence, error, attempt);
    struct rejection rejection = judge(&evidence);
    evidence_free(&evidence);
    return rejection;
}
