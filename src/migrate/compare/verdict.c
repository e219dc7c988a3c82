#include "migrate/compare/verdict.h"

const char *side_name(size_t party) {
    return party == SIDE_OLD ? "old" : party == SIDE_NEW ? "new" : "judge";
}

const char *verdict_name(enum verdict verdict) {
    static const char *const names[VERDICT_COUNT] = {
        "new-fails", "differs", "both-fail", "old-fails", "not-moved", "noise", "same", "skipped"};
    return names[verdict];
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
