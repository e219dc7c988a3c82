#include "bridge/outcome.h"

#include <stdio.h>

const char *route_name(enum route route) {
    static const char *const names[ROUTE_COUNT] = {"responses", "chat", "relay", "local"};
    return names[route];
}

void outcome_note_failure(struct outcome *outcome, const struct api_error *error) {
    struct slice code = buf_slice(error->code.size ? &error->code : &error->type);
    if (code.size == 0)
        code = S("unknown");
    snprintf(outcome->error_code, sizeof outcome->error_code, "%.*s", SLICE_ARGS(code));
}

void outcome_free(struct outcome *outcome) {
    changes_free(&outcome->changes);
}
