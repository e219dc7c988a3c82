#include "migrate/compare/text/prose.h"

#include "migrate/compare/split.h"
#include "subject.h"
#include "unit/test.h"

/* Whether each text has all the other's terms of that kind. */
static bool agree(const char *left, const char *right, enum term_kind kind) {
    struct arena arena = {0};
    const struct prose texts[] = {prose_of(&arena, slice_of(left), NULL),
                                  prose_of(&arena, slice_of(right), NULL)};
    bool agrees = true;
    for (size_t which = 0; which < COUNT_OF(texts); which++)
        for (size_t at = 0; at < texts[which].count; at++)
            agrees &= texts[which].terms[at].kind != kind ||
                      prose_find(&texts[!which], texts[which].terms[at].key);
    arena_free(&arena);
    return agrees;
}

TEST(facts_are_told_from_their_wording) {
    static const struct {
        enum term_kind kind;
        const char *text;
        const char *same;
        const char *other;
    } cases[] = {
        {TERM_FIGURE, "It is 3 days.", "It is three days.", "It is four days."},
        {TERM_FIGURE, "It is 1,200.50", "It is 1.200,5", "It is 1,200.05"},
        {TERM_FIGURE, "It is 125.", "It is one hundred and twenty-five.", "It is 100 and 25."},
        {TERM_FIGURE, "It is 2 million.", "It is 2,000,000.", "It is 2."},
        {TERM_FIGURE, "It is -5.", "It is −5.", "It is 5."},
        {TERM_FIGURE, "It is 0.125", "It is 0,125", "It is 125"},
        {TERM_FIGURE, "Use 1.2.3 now.", "Take 1.2.3.", "Use 1.2.4 now."},
        {TERM_FIGURE, "Id 90071992547409931", "No. 90071992547409931", "Id 90071992547409932"},
        {TERM_FIGURE, "1. Wait\n2. Go", "One of us will wait.", "Wait for 2."},
        {TERM_FIGURE, "Das sind 21 Tage.", "Das sind einundzwanzig Tage.", "Das sind zwölf Tage."},
        {TERM_FIGURE, "Il est de 92 jours.", "Il est de quatre-vingt-douze jours.",
         "Il est de 80."},
        {TERM_FIGURE, "请在２５天内", "请在二十五天内，十分感谢", "请在十五天内"},
        {TERM_FIGURE, "共2000万元的", "共两千万元的", "共两千元的"},
        {TERM_UNIT, "It is 18 months.", "It is eighteen full months.", "It is 18 weeks."},
        {TERM_UNIT, "It is $45.", "It is 45 dollars.", "It is €45."},
        {TERM_NEGATION, "Status: Eligible.", "It is understandable.", "Status: Ineligible."},
        {TERM_NEGATION, "It is not.", "It isn’t.", "It is. Do not hesitate."},
        {TERM_NEGATION, "You are ineligible.", "You are not.", "You are eligible."},
        {TERM_ANSWER, "Yes, it is.", "The answer is yes.", "No, it is."},
        {TERM_ANSWER, "It is free.", "No fee is due.", "No. A fee is due."},
        {TERM_ANSWER, "Nein.", "No.", "はい、そうです。"},
        {TERM_NAME, "Ask Élodie.", "Élodie knows. Ask.", "Ask Inès."},
        {TERM_NAME, "Das ist für Frau Vogel.", "Die Akte hat Frau Vogel.",
         "Das ist für Frau Roth."},
        {TERM_ITEM, "- a\n- b", "1. c\n2. d", "- a"},
        {TERM_FORMAT, "a*b*c, x_y_z and 2 * 3 * 4", "#1 is plain", "It is **bold**."},
        {TERM_FORMAT, "## A\n```c", "# B `x`", "A"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        if (!agree(cases[at].text, cases[at].same, cases[at].kind) ||
            agree(cases[at].text, cases[at].other, cases[at].kind))
            fail_msg("case %zu: %s", at, cases[at].text);
}

TEST(any_bytes_give_sorted_terms) {
    static const char *const pieces[] = {
        " ",     ",",    ".",   "\n",       "-",   ":",    ";",        "*",      "1",    "000",
        "、",    "不",   "十",  "ไ",        "と",  "\xff", "\xe4\xb8", "and ",   "not ", "No",
        "Herr ", "der ", "Ab ", "hundred ", "und", "ein",  "の",       "ません", "さん"};
    uint64_t seed = 1;
    for (int run = 0; run < 5000; run++) {
        struct arena arena = {0};
        struct buf text = {0};
        for (size_t left = roll(&seed, 80); left; left--)
            buf_add_text(&text, pieces[roll(&seed, COUNT_OF(pieces))]);
        struct prose prose = prose_of(&arena, buf_slice(&text), NULL);
        for (size_t at = 0; at < prose.count; at++)
            assert_ptr_equal(prose_find(&prose, prose.terms[at].key), &prose.terms[at]);
        assert_true(!prose.length || prose_distance(&prose, &prose) == 0);
        buf_free(&text);
        arena_free(&arena);
    }
}

TEST(a_split_is_corrected_only_for_others_that_could_have_done_as_well) {
    const size_t replies[SIDE_COUNT] = {7, 7};
    struct split clean = {.members = {0x7f, 0}};
    struct split complement = {.members = {0, 0x7f}};
    struct split small = {.members = {0x03, 0}};
    struct split mixed = {.members = {0x0f, 0x07}};
    splits_test((struct split *[]){&clean, &complement, &small}, 3, replies);
    assert_float_equal(clean.p_value * 3432, 2, 1e-4);
    splits_test((struct split *[]){&clean, &mixed}, 2, replies);
    assert_float_equal(clean.p_value * 3432, 4, 1e-4);
    assert_float_equal(mixed.p_value, 1, 1e-4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(facts_are_told_from_their_wording),
        cmocka_unit_test(any_bytes_give_sorted_terms),
        cmocka_unit_test(a_split_is_corrected_only_for_others_that_could_have_done_as_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
