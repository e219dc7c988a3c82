#include "bridge/observed.h"

struct capabilities observed_in_reply(const struct reply *reply,
                                      const struct request_options *options) {
    struct capabilities observed = {0};
    if (reply_ignored(reply) & REPLY_IGNORED_FORMAT)
        observed.chat_only = field_set_of(S("response_format"));
    if (options->reasoning_allowance)
        observed.quirks = reply_shows_reasoning(reply)      ? QUIRK_REASONS
                          : reply_shows_no_reasoning(reply) ? QUIRK_DOES_NOT_REASON
                                                            : 0;
    return observed;
}

bool report_ignored(unsigned ignored, enum loss_policy loss, struct outcome *outcome,
                    struct api_error *error) {
    if (ignored & REPLY_IGNORED_LOGPROBS)
        changes_note(&outcome->changes, S("logprobs"), FATE_DROPPED);
    if (!(ignored & REPLY_IGNORED_FORMAT))
        return true;
    bool is_allowed = loss != LOSS_REFUSE;
    changes_note(&outcome->changes, S("response_format"), is_allowed ? FATE_DROPPED : FATE_REFUSED);
    if (is_allowed)
        return true;
    api_error_set(error, 400, "unsupported_parameter",
                  "The upstream ignored 'response_format', and on-loss is refuse.");
    buf_add_text(&error->param, "response_format");
    return false;
}
