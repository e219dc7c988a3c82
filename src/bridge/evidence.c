#include "bridge/evidence.h"

#include "translate/reply/upstream_error.h"
#include "translate/request/fields.h"

/* Only this much of a request is searched for names. The rest mostly repeats the same names. */
enum { MAX_SEARCHED_LEN = 1024 * 1024 };

static const struct wording {
    enum meaning meaning;
    const char *code;
    const char *message;
} wordings[] = {
#define WORDING(meaning, code, message) {MEANS_##meaning, code, message},
#include "bridge/wordings.def"
#undef WORDING
};

static bool has_text(struct slice body, const char *before, struct slice name, const char *after) {
    struct buf wanted = {0};
    buf_printf(&wanted, "%s\"%.*s\"%s", before, SLICE_ARGS(name), after);
    bool found = slice_contains(slice_head(body, MAX_SEARCHED_LEN), buf_text(&wanted));
    buf_free(&wanted);
    return found;
}

bool evidence_was_sent(const struct evidence *evidence, const char *key, struct slice value) {
    struct buf member = {0};
    buf_printf(&member, "\"%s\":", key);
    bool found =
        has_text(buf_slice(&evidence->attempt.translation->body.own), buf_text(&member), value, "");
    buf_free(&member);
    return found;
}

/* Whether `name` is a key in the client's request or its translation, or the value of an
 * identifying member such as `type` or `id`. */
static bool is_name_in_request(const struct evidence *evidence, struct slice name) {
    static const char *const naming_keys[] = {"type", "role", "name", "call_id", "id", "effort"};
    struct attempt attempt = evidence->attempt;
    if (!attempt.request || name.size == 0 || slice_is(name, "model"))
        return false;
    bool found = has_text(buf_slice(&attempt.translation->body.own), "", name, ":") ||
                 has_text(buf_slice(&attempt.request->body), "", name, ":");
    for (size_t at = 0; at < COUNT_OF(naming_keys) && !found; at++)
        found = evidence_was_sent(evidence, naming_keys[at], name);
    return found;
}

/* The error's `param`, if it really names a field. Gateways put "None" there, and content filters
 * put "prompt". */
static struct slice blamed_field(const struct evidence *evidence) {
    struct slice rest = evidence->text.param;
    struct slice field = slice_take_until(&rest, '[');
    rest = field;
    field = slice_take_until(&rest, '.');
    bool is_field = (field_mapping_find(field) && !slice_is(field, "model")) ||
                    is_name_in_request(evidence, field);
    return is_field ? evidence->text.param : S("");
}

static void read_error(struct evidence *evidence, const struct api_error *error) {
    const struct chat_request *request = evidence->attempt.request;
    evidence->text =
        error_text_read(error, request ? buf_slice(&request->body) : S(""),
                        json_escaped(request ? chat_request_get(request, "model") : NULL));
    evidence->blamed = blamed_field(evidence);
    for (const struct wording *row = wordings; row < wordings + COUNT_OF(wordings); row++) {
        if ((!row->code || error_has_code(&evidence->text, row->code)) &&
            (!row->message || error_says(&evidence->text, row->message))) {
            evidence->meanings |= row->meaning;
            evidence->code_meanings |= row->code ? row->meaning : 0;
        }
    }
    if (slice_contains(buf_slice(&error->extras), "\"failed_generation\":"))
        evidence->code_meanings |= MEANS_MODEL_HAS_RUN;
    evidence->meanings |= evidence->code_meanings;
}

void evidence_read(struct evidence *evidence, const struct api_error *error,
                   struct attempt attempt) {
    *evidence = (struct evidence){.attempt = attempt};
    read_error(evidence, error);
    if (!upstream_error_unwrap(error, &evidence->wrapped))
        return;
    error_text_free(&evidence->text);
    evidence->meanings = evidence->code_meanings; /* the gateway's own message adds nothing */
    read_error(evidence, &evidence->wrapped);
}

void evidence_free(struct evidence *evidence) {
    error_text_free(&evidence->text);
    api_error_free(&evidence->wrapped);
}

bool evidence_names(const struct evidence *evidence, const char *path) {
    struct slice param = evidence->blamed;
    if (!path)
        return false;
    if (param.size)
        return slice_take_prefix(&param, path) && (!param.size || strchr(".[", param.data[0]));
    const char *dot = strrchr(path, '.');
    return error_find_name(&evidence->text, slice_of(dot ? dot + 1 : path));
}

bool evidence_quotes(const struct evidence *evidence, const char *name) {
    const struct error_word *word = error_find_name(&evidence->text, slice_of(name));
    return word && word->style == WORD_CODE;
}

bool evidence_points_into_request(const struct evidence *evidence) {
    VEC_EACH(word, &evidence->text.message)
        if (word->style == WORD_CODE && is_name_in_request(evidence, word->text))
            return true;
    return evidence->blamed.size > 0;
}

bool evidence_names_endpoint(const struct evidence *evidence) {
    VEC_EACH(word, &evidence->text.message)
        if (slice_is(word->text, "Responses") && !word->opens_sentence)
            return true; /* capitalised, so it is the API's name */
    return evidence_quotes(evidence, "responses") || error_says(&evidence->text, "responses api") ||
           error_says(&evidence->text, "chat completions");
}
