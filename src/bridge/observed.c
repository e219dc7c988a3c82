#include "bridge/observed.h"

/* A server that acknowledges a response_format usually honours it, so its first answer in the wrong
 * format is only noted. After a second, or if the server did not acknowledge the format, this
 * caller's requests with a response_format go to Chat. */
static struct capabilities observed_of_format(const struct reply *reply,
                                              struct capabilities known) {
    if (!(reply_ignored(reply) & (REPLY_BROKE_FORMAT | REPLY_DISOWNED_FORMAT)))
        return (struct capabilities){0};
    if (reply_acknowledges_format(reply) && !(known.quirks & QUIRK_IGNORED_FORMAT))
        return (struct capabilities){.quirks = QUIRK_IGNORED_FORMAT};
    return (struct capabilities){.chat_only = field_set_of(S("response_format"))};
}

/* Nothing is inferred from missing logprobs, since a server may leave them out of some replies and
 * not others. */
struct capabilities observed_in_reply(const struct reply *reply,
                                      const struct request_options *options,
                                      struct capabilities known) {
    struct capabilities observed = observed_of_format(reply, known);
    if (!options->reasoning_allowance)
        return observed;
    /* A reply without reasoning proves little, since some models skip it on an easy prompt. A model
     * counts as non-reasoning only if it spent its reasoning allowance on text that had to be
     * cut. */
    if (reply_shows_reasoning(reply))
        observed.quirks |= QUIRK_REASONS;
    else if (reply_wastes_allowance(reply))
        observed.quirks |= QUIRK_DOES_NOT_REASON;
    return observed;
}

void report_ignored(const struct reply *reply, const struct reply_spec *spec, changes *report) {
    unsigned ignored = reply_ignored(reply);
    if (ignored & REPLY_BROKE_FORMAT || (ignored & REPLY_DISOWNED_FORMAT && !spec->enforces_format))
        changes_note(report, S("response_format"),
                     spec->enforces_format ? FATE_REFUSED : FATE_DROPPED);
    if (ignored & REPLY_LACKS_LOGPROBS)
        changes_note(report, S("logprobs"), spec->needs_logprobs ? FATE_REFUSED : FATE_DROPPED);
}
