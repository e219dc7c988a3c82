#include "migrate/compare/decision/traits.h"

#include "migrate/compare/reply.h"

/* In words. */
enum { MIN_LENGTH_TO_TELL_LANGUAGE = 15, MIN_LENGTH_GAP = 8 };

static const struct {
    const char *name;
    const char *label;
} TRAITS[TRAIT_COUNT] = {
    {"errors", "Failed calls"},
    {"refusals", "Refusals"},
    {"empty", "Empty answers"},
    {"truncated", "Truncated answers"},
    {"invalid-json", "Invalid JSON"},
    {"facts", "Answers with other facts"},
    {"language", "Answers in another language"},
    {"odd-length", "Much shorter or longer answers"},
    {"tool-calls", "Tool calls"},
    {"json", "Answers in JSON"},
    {"emphasis", NULL},
    {"headings", NULL},
    {"lists", NULL},
    {"code", NULL},
    {"tables", NULL},
};

const char *trait_name(enum trait trait) {
    return TRAITS[trait].name;
}

const char *trait_label(enum trait trait) {
    return trait < TRAIT_FORMAT ? TRAITS[trait].label
                                : format_name((enum format)(trait - TRAIT_FORMAT));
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
    features_add(&list, arena, request, reply, 0, NULL);
    VEC_EACH(each, &list) {
        const struct feature *feature = *each;
        profile.traits |= flag(TRAIT_INVALID_JSON, feature->is_violation) |
                          flag(TRAIT_JSON, feature->cause == CAUSE_JSON_VALUE) |
                          feature->prose.formats << TRAIT_FORMAT;
        profile.length += feature->prose.length;
        if (feature->prose.length > profile.text->length)
            profile.text = &feature->prose;
    }
    alloc_free(list.items);
    return profile;
}

/* How a text's facts stand to those that two other texts agree on, counted by kind. */
struct contrast {
    size_t kept[TERM_KIND_COUNT];
    size_t lost[TERM_KIND_COUNT];
    size_t added[TERM_KIND_COUNT];
    size_t reversed[TERM_KIND_COUNT];
};

static struct contrast contrast_of(const struct prose *text, const struct prose *one,
                                   const struct prose *another) {
    struct contrast contrast = {0};
    for (int turn = 0; turn < 2; turn++) {
        const struct prose *first = turn ? another : one;
        for (const struct term *term = first->terms; term && term < first->terms + first->count;
             term++) {
            const struct term *shared =
                is_fact(term->kind) ? prose_find(turn ? one : another, term->key) : NULL;
            if (!shared || (turn && shared->kind == term->kind))
                continue;
            bool is_kept = prose_find(text, term->key);
            (is_kept ? contrast.kept : contrast.lost)[term->kind]++;
            contrast.reversed[term->kind] +=
                !is_kept && term->opposite && prose_find(text, term->opposite);
        }
    }
    for (const struct term *term = text->terms; term && term < text->terms + text->count; term++) {
        if (!is_fact(term->kind) || prose_find(one, term->key) || prose_find(another, term->key))
            continue;
        contrast.added[term->kind]++;
        contrast.reversed[term->kind] += term->opposite && prose_find(one, term->opposite) &&
                                         prose_find(another, term->opposite);
    }
    return contrast;
}

/* One reply is little to go on, so a fact that is merely left out does not count, unless all are.
 */
static bool has_other_facts(const struct contrast *facts, bool has_two_models) {
    return (facts->lost[TERM_NAME] && facts->added[TERM_NAME]) ||
           (facts->lost[TERM_FIGURE] && facts->added[TERM_FIGURE]) ||
           facts->reversed[TERM_ANSWER] ||
           (!has_two_models && (facts->reversed[TERM_NEGATION] || facts->reversed[TERM_ITEM])) ||
           (facts->lost[TERM_NAME] + facts->lost[TERM_FIGURE] > 1 && !facts->kept[TERM_NAME] &&
            !facts->kept[TERM_FIGURE]);
}

unsigned traits_of(const struct profile *reply, const struct profile *one,
                   const struct profile *another, bool has_two_models) {
    if (!reply->is_answer || !one->is_answer || !another->is_answer ||
        reply->traits & (flag(TRAIT_REFUSAL, true) | flag(TRAIT_EMPTY, true)))
        return reply->traits;
    struct contrast contrast = contrast_of(reply->text, one->text, another->text);
    size_t shorter = MIN(one->length, another->length);
    size_t longer = MAX(one->length, another->length);
    bool is_short = reply->length * 2 < shorter && reply->length + MIN_LENGTH_GAP <= shorter;
    bool is_long = reply->length > longer * 2 && reply->length >= longer + MIN_LENGTH_GAP;
    return reply->traits | flag(TRAIT_OTHER_FACTS, has_other_facts(&contrast, has_two_models)) |
           flag(TRAIT_OTHER_LANGUAGE, contrast.lost[TERM_LANGUAGE] &&
                                          reply->text->length >= MIN_LENGTH_TO_TELL_LANGUAGE) |
           flag(TRAIT_OTHER_LENGTH, is_short || is_long);
}
