#include "bridge/observed.h"

static const struct {
    unsigned bit;
    const char *field;
} ignorable[] = {{REPLY_IGNORED_FORMAT, "response_format"}, {REPLY_IGNORED_LOGPROBS, "logprobs"}};

struct capabilities observed_in_reply(const struct reply *reply,
                                      const struct request_options *options) {
    struct capabilities observed = {0};
    /* Logprobs that one reply lacks teach nothing: a server may leave them out of some replies. */
    if (reply_ignored(reply) & REPLY_IGNORED_FORMAT)
        observed.chat_only = field_set_of(S("response_format"));
    if (!options->reasoning_allowance)
        return observed;
    /* Some models skip reasoning on an easy prompt. So a reply without reasoning counts only if
     * the allowance was wasted in it, on text that the proxy then had to cut. */
    struct reply_summary summary;
    reply_summarise(reply, &summary);
    if (reply_shows_reasoning(reply))
        observed.quirks = QUIRK_REASONS;
    else if (reply_shows_no_reasoning(reply) && summary.finishes[FINISH_LENGTH])
        observed.quirks = QUIRK_DOES_NOT_REASON;
    return observed;
}

bool report_ignored(unsigned ignored, enum loss_policy loss, struct outcome *outcome,
                    struct api_error *error) {
    bool is_allowed = loss != LOSS_REFUSE;
    for (size_t at = 0; at < COUNT_OF(ignorable); at++) {
        if (ignored & ignorable[at].bit) {
            struct slice field = slice_of(ignorable[at].field);
            changes_note(&outcome->changes, field, is_allowed ? FATE_DROPPED : FATE_REFUSED);
            if (is_allowed)
                continue;
            api_error_set(error, 400, "unsupported_parameter",
                          "The upstream ignored '%.*s'. --on-loss drop accepts such replies.",
                          SLICE_ARGS(field));
            buf_add(&error->param, field);
            return false;
        }
    }
    return true;
}
