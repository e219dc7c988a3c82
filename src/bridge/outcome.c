#include "bridge/outcome.h"

#include <stdio.h>

const char *route_name(enum route route) {
    static const char *const names[ROUTE_COUNT] = {"responses", "chat", "relay", "local"};
    return names[route];
}

const char *chat_cause_name(enum chat_cause cause) {
    static const char *const names[CHAT_CAUSE_COUNT] = {"", "rule", "model", "untranslatable",
                                                        "rejected"};
    return names[cause];
}

void outcome_note_failure(struct outcome *outcome, const struct api_error *error) {
    struct slice code = buf_slice(error->code.size ? &error->code : &error->type);
    if (code.size == 0)
        code = S("unknown");
    snprintf(outcome->error_code, sizeof outcome->error_code, "%.*s", SLICE_ARGS(code));
    snprintf(outcome->error_param, sizeof outcome->error_param, "%.*s", SLICE_ARGS(error->param));
    /* Only the proxy's own messages: an upstream's may quote the prompt. */
    if (error->status >= 502 && error->type.size == 0 &&
        (slice_is(code, "upstream_unreachable") || slice_is(code, "upstream_interrupted")))
        buf_set(&outcome->error_detail, buf_slice(&error->message));
}

void outcome_free(struct outcome *outcome) {
    changes_free(&outcome->changes);
    buf_free(&outcome->error_detail);
}
