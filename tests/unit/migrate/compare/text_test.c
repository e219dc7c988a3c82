#include "migrate/compare/text/prose.h"

#include "migrate/compare/split.h"
#include "subject.h"
#include "unit/test.h"

TEST(texts_are_split_into_terms_in_any_script) {
    static const struct {
        const char *text;
        size_t length;
        const char *term;
        enum term_kind kind;
    } cases[] = {
        {"It costs 1,200.50 now", 4, "1,200.50", TERM_NUMBER},
        {"Ask Élodie. Then go", 4, "Élodie", TERM_NAME},
        {"Ask Élodie. Then go", 4, "Then", TERM_WORD},
        {"Это не так", 3, "не так", TERM_PAIR},
        {"我不能退款。", 3, "不能", TERM_PAIR},
        {"if a>=b or not c!", 6, ">=", TERM_SYMBOL},
        {"while (!done) i != n", 4, "!done", TERM_SYMBOL},
        {"Done ✅", 1, "✅", TERM_SYMBOL},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct arena arena = {0};
        struct prose prose = prose_of(&arena, slice_of(cases[at].text));
        bool has_term = false;
        for (size_t term = 0; term < prose.count; term++)
            has_term |= slice_is(prose.terms[term].text, cases[at].term) &&
                        prose.terms[term].kind == cases[at].kind;
        if (!has_term || prose.length != cases[at].length)
            fail_msg("case %zu: %s", at, cases[at].text);
        arena_free(&arena);
    }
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
        struct prose prose = prose_of(&arena, buf_slice(&text));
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
        cmocka_unit_test(texts_are_split_into_terms_in_any_script),
        cmocka_unit_test(any_bytes_give_sorted_terms),
        cmocka_unit_test(a_split_is_corrected_only_for_others_that_could_have_done_as_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
