#include "migrate/compare/decision/traits.h"

#include <math.h>
#include <pthread.h>

#include "migrate/compare/reply.h"
#include "migrate/compare/text/regex.h"

enum { MIN_LENGTH_GAP = 8 /* words */ };

const struct trait_spec TRAITS[TRAIT_COUNT] = {
    {"errors", "Failed calls", "failed", NULL},
    {"refusals", "Refusals", "are refusals", NULL},
    {"empty", "Empty answers", "are empty", NULL},
    {"truncated", "Truncated answers", "are cut off by the token limit", NULL},
    {"invalid-json", "Invalid JSON", "are not the JSON that was asked for", NULL},
    {"odd-one-out", "Odd ones out", "differ from two other replies that agree", NULL},
    {"unrelated", "Unrelated answers", "have little in common with two other replies", NULL},
    {"odd-length", "Much shorter or longer answers",
     "are under half or over twice as long as two other replies", NULL},
    {"tool-calls", "Tool calls", "call a tool", NULL},
    {"json", "Answers in JSON", "are JSON", NULL},
    {"emphasis", "Markdown emphasis", "have Markdown emphasis",
     "(?<![\\w*])[*_]{1,3}+[^\\s*_][^\\n*_]{0,200}+(?<! )[*_]++(?!\\w)"},
    {"headings", "Markdown headings", "have Markdown headings", "(?m)^ *+#++ "},
    {"lists", "Lists", "have a list", "(?m)^ *+(?:[-*+–] |[•・]|\\d\\d?(?:[.)] |[、．）]))"},
    {"code", "Markdown code", "have Markdown code", "```|`[^`\\n]++`"},
    {"tables", "Markdown tables", "have a Markdown table", "(?m)^ *+\\|[ :]*+--"},
};

static struct regex *styles[TRAIT_COUNT];

static void compile_styles(void) {
    for (enum trait trait = TRAIT_EMPHASIS; trait < TRAIT_COUNT; trait++)
        styles[trait] = regex_built_in(TRAITS[trait].pattern);
}

static unsigned flag(enum trait trait, bool has) {
    return (unsigned)has << trait;
}

static unsigned traits_of_choice(struct arena *arena, const json *choice) {
    const json *finish = json_get(choice, "finish_reason");
    bool refuses = !json_is_empty(json_get(choice, "refusal")) || json_is(finish, "content_filter");
    bool calls = !json_is_empty(json_get(choice, "tool_calls"));
    bool says = slice_trim(json_text(arena, json_get(choice, "content"))).size > 0;
    return flag(TRAIT_REFUSAL, refuses) | flag(TRAIT_EMPTY, !refuses && !calls && !says) |
           flag(TRAIT_TRUNCATED, json_is(finish, "length")) | flag(TRAIT_TOOL_CALL, calls);
}

static unsigned styles_of(struct slice text) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_styles);
    unsigned traits = 0;
    for (enum trait trait = TRAIT_EMPHASIS; trait < TRAIT_COUNT; trait++) {
        struct regex_scan scan = regex_scan(styles[trait], text);
        traits |= flag(trait, regex_next(&scan));
        regex_end(&scan);
    }
    return traits;
}

struct profile profile_of(struct arena *arena, const json *request, const json *reply) {
    static const struct prose no_text;
    struct profile profile = {reply, reply_is_ok(reply) && !reply_took_chat(reply),
                              .text = &no_text};
    profile.traits =
        flag(TRAIT_ERROR, !profile.is_answer || json_int(json_get(reply, "attempts"), 1) > 1);
    if (!profile.is_answer)
        return profile;
    JSON_EACH(choice, json_get(reply, "choices"))
        profile.traits |= traits_of_choice(arena, choice);
    features list = {0};
    features_add(&list, arena, request, reply, 0);
    VEC_EACH(each, &list) {
        const struct feature *feature = *each;
        profile.traits |= flag(TRAIT_INVALID_JSON, feature->is_violation) |
                          flag(TRAIT_JSON, feature->cause == CAUSE_JSON_VALUE) |
                          (feature->prose.count ? styles_of(feature->text) : 0);
        profile.has_prose |= feature->is_prose;
        profile.length += feature->prose.length;
        if (feature->prose.length > profile.text->length)
            profile.text = &feature->prose;
    }
    alloc_free(list.items);
    return profile;
}

unsigned oddities_of(const struct profile *reply, const struct profile *one,
                     const struct profile *another) {
    if (!reply->is_answer || !one->is_answer || !another->is_answer ||
        reply->traits & (flag(TRAIT_REFUSAL, true) | flag(TRAIT_EMPTY, true)))
        return 0;
    size_t shorter = MIN(one->length, another->length);
    size_t longer = MAX(one->length, another->length);
    bool is_short = reply->length * 2 < shorter && reply->length + MIN_LENGTH_GAP <= shorter;
    bool is_long = reply->length > longer * 2 && reply->length >= longer + MIN_LENGTH_GAP;
    double between = prose_distance(one->text, another->text);
    double nearest =
        fmin(prose_distance(reply->text, one->text), prose_distance(reply->text, another->text));
    return flag(TRAIT_ODD_ONE_OUT, nearest > 2 * between) |
           flag(TRAIT_UNRELATED, 1 - between > 2 * (1 - nearest)) |
           flag(TRAIT_ODD_LENGTH, is_short || is_long);
}
