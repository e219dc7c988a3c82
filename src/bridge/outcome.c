#include "bridge/outcome.h"

#include "base/utf8.h"

const char *route_name(enum route route) {
    static const char *const names[ROUTE_COUNT] = {"responses", "chat", "relay", "local"};
    return names[route];
}

const char *chat_cause_name(enum chat_cause cause) {
    static const char *const names[CHAT_CAUSE_COUNT] = {
        "", "rule", "model", "untranslatable", "rejected", "ignored"};
    return names[cause];
}

static void set_text(char *field, size_t room, struct slice text) {
    text = utf8_head(text, room - 1);
    *(char *)mempcpy(field, text.size ? text.data : "", text.size) = '\0';
}

static struct slice code_of(const struct api_error *error) {
    return error->code.size   ? buf_slice(&error->code)
           : error->type.size ? buf_slice(&error->type)
                              : S("unknown");
}

void outcome_note_model(struct outcome *outcome, struct slice model) {
    set_text(outcome->model, sizeof outcome->model, model);
}

void outcome_note_chat(struct outcome *outcome, enum chat_cause cause,
                       const struct api_error *error) {
    outcome->route = cause ? ROUTE_CHAT : ROUTE_RESPONSES;
    outcome->chat_cause = cause;
    bool is_rejected = cause == CHAT_CAUSE_REJECTED;
    set_text(outcome->rejection_code, sizeof outcome->rejection_code,
             is_rejected ? code_of(error) : S(""));
    outcome->rejection_status = is_rejected ? error->status : 0;
    buf_set(&outcome->rejection_message, is_rejected ? buf_slice(&error->message) : S(""));
}

void outcome_note_failure(struct outcome *outcome, const struct api_error *error) {
    struct slice code = code_of(error);
    set_text(outcome->error_code, sizeof outcome->error_code, code);
    set_text(outcome->error_param, sizeof outcome->error_param, buf_slice(&error->param));
    /* Keep only the proxy's own messages for the log, since an upstream's message may quote the
     * prompt. */
    if (error->status >= 502 && error->type.size == 0 &&
        (slice_is(code, "upstream_unreachable") || slice_is(code, "upstream_interrupted")))
        buf_set(&outcome->error_detail, buf_slice(&error->message));
}

void outcome_free(struct outcome *outcome) {
    changes_free(&outcome->changes);
    buf_free(&outcome->rejection_message);
    buf_free(&outcome->error_detail);
}
