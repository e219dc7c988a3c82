#include "migrate/compare/verdict.h"

#include <inttypes.h>

const char *side_name(size_t party) {
    return party == SIDE_OLD ? "old" : party == SIDE_NEW ? "new" : "judge";
}

static const struct {
    const char *name;
    const char *meaning;
} VERDICTS[VERDICT_COUNT] = {
    {"new-fails", "Only the new side failed"},
    {"differs", "The sides differ by more than the old side differs from itself"},
    {"worse", "The new reply scored lower"},
    {"both-fail", "Both sides failed"},
    {"old-fails", "Only the old side failed"},
    {"not-moved", "Still served by the Chat endpoint"},
    {"ungraded", "Nothing scored these replies"},
    {"noise", "The replies vary, but no more than the old side's vary among themselves"},
    {"tie", "Different replies with the same score"},
    {"same", "The same reply"},
    {"better", "The new reply scored higher"},
    {"skipped", "Not sent, because the request could have side effects"},
};

const char *verdict_name(enum verdict verdict) {
    return VERDICTS[verdict].name;
}

const char *verdict_meaning(enum verdict verdict) {
    return VERDICTS[verdict].meaning;
}

const char *question_name(enum question question) {
    return question == QUESTION_SAME ? "same" : "no-worse";
}

const char *source_name(enum score_source source) {
    static const char *const names[SOURCE_COUNT] = {NULL, "expected", "grader", "judge"};
    return names[source];
}

void put_hash(struct buf *out, const char *key, uint64_t hash) {
    buf_printf(out, ",\"%s\":\"%016" PRIx64 "\"", key, hash);
}

uint64_t hash_in(const json *object, const char *key) {
    struct slice hex = json_escaped(json_get(object, key));
    return hex.size ? strtoull(hex.data, NULL, 16) : 0; /* strtoull() stops at the closing quote */
}

enum score_source source_of(const json *result) {
    const json *name = json_get(json_get(result, "grade"), "source");
    enum score_source source = SOURCE_COUNT - 1;
    while (source && !json_is(name, source_name(source)))
        source--;
    return source;
}

const char *cause_name(enum cause cause) {
    static const char *const names[CAUSE_COUNT] = {
        "status",        "route",       "choices",     "refusal",        "tool-name",
        "finish-reason", "json-syntax", "json-schema", "tool-arguments", "json-value",
        "text",          "meaning",     "side-effects"};
    return names[cause];
}

enum verdict verdict_of(const json *result) {
    int64_t version = json_int(json_get(result, "version"), 0);
    if (version >= 1 && version <= RESULTS_VERSION)
        for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            if (json_is(json_get(result, "verdict"), verdict_name(verdict)))
                return verdict;
    return VERDICT_COUNT;
}
