#include "migrate/probe/verdict.h"

#include "base/utf8.h"
#include "migrate/compare/reply.h"

enum { MAX_ERROR_LEN = 600 };

void probe_describe_failure(const struct answer *answer, struct buf *out) {
    struct slice error = slice_trim(utf8_head(answer->error, MAX_ERROR_LEN));
    if (answer->status / 100 != 2)
        buf_printf(out, "HTTP %d%s", answer->status, error.size ? ": " : "");
    buf_add(out, error);
    buf_add_text(out, slice_ends_with(error, ".") ? "" : ".");
}

static enum probe_verdict verdict_of(const struct feature *feature, struct evidence evidence) {
    const struct answer *answer = evidence.answer;
    if (!answer)
        return PROBE_UNCLEAR;
    if (!answer->ok)
        return PROBE_FAILS;
    if (evidence.effect == EFFECT_ABSENT || answer_reports(answer, feature->fields, FATE_DROPPED))
        return PROBE_IGNORED;
    if (answer->outcome.route == ROUTE_CHAT)
        return PROBE_TAKES_CHAT;
    if (evidence.effect == EFFECT_UNCLEAR)
        return PROBE_UNCLEAR;
    return answer_reports(answer, feature->fields, FATE_EMULATED) ? PROBE_EMULATED : PROBE_WORKS;
}

static void describe(const struct probe_result *result, struct evidence evidence, struct buf *out) {
    const struct answer *answer = evidence.answer;
    if (result->verdict == PROBE_FAILS) {
        probe_describe_failure(answer, out);
    } else if (!answer) {
        buf_add_text(out, evidence.detail);
    } else if (answer_reports(answer, result->feature->fields, FATE_DROPPED)) {
        if (evidence.effect == EFFECT_ABSENT)
            buf_printf(out, "%s ", evidence.detail);
        buf_add_text(out, "The proxy reports the field as dropped.");
    } else {
        if (answer->outcome.route == ROUTE_CHAT)
            buf_printf(out, "Chat answered, because %s. On Chat: ",
                       chat_cause_meaning(slice_of(chat_cause_name(answer->outcome.chat_cause))));
        buf_add_text(out, evidence.effect == EFFECT_UNCLEAR && answer->ran_out
                              ? "The token limit was reached before any text."
                              : evidence.detail);
    }
}

static const char *remedy_of(const struct probe_result *result, const struct answer *answer) {
    switch (result->verdict) {
    case PROBE_EMULATED:
        return result->feature->if_emulated;
    case PROBE_TAKES_CHAT:
        return "Such requests do not move. They work for as long as the Chat endpoint does.";
    case PROBE_IGNORED:
    case PROBE_FAILS:
        return result->feature->remedy;
    case PROBE_UNCLEAR:
        return answer && answer->ran_out ? "Raise --max-tokens, to leave room for reasoning."
                                         : NULL;
    default:
        return NULL;
    }
}

struct probe_result probe_judge(const struct feature *feature, struct evidence evidence) {
    struct probe_result result = {feature, .verdict = verdict_of(feature, evidence)};
    describe(&result, evidence, &result.detail);
    result.remedy = remedy_of(&result, evidence.answer);
    return result;
}
