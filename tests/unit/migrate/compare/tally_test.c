#include "migrate/compare/decision/summary.h"

#include "unit/test.h"

static struct tally *new_tally(void) {
    struct tally *tally = NEW(struct tally);
    tally->scope.thresholds = DEFAULT_THRESHOLDS;
    return tally;
}

__attribute__((format(printf, 2, 3))) static bool add(struct tally *tally, const char *format,
                                                      ...) {
    struct buf line = {0};
    struct arena arena = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&line, format, args);
    va_end(args);
    bool added = tally_add(tally, json_parse(&arena, buf_slice(&line), NULL));
    arena_free(&arena);
    buf_free(&line);
    return added;
}

static void add_verdict(struct tally *tally, const char *verdict, double old_old, double new_old) {
    assert_true(add(tally,
                    "{\"version\":1,\"source\":\"shadow\",\"verdict\":\"%s\",\"cause\":\"text\","
                    "\"disagreement\":{\"old_old\":%g,\"new_old\":%g}}",
                    verdict, old_old, new_old));
}

static void assert_puts(const struct tally *tally, const char *part) {
    struct buf out = {0};
    struct arena arena = {0};
    struct decision decision;
    decision_make(&decision, tally);
    summary_put(&decision, &out, NULL);
    decision_free(&decision);
    assert_non_null(json_parse(&arena, buf_slice(&out), NULL));
    if (!slice_contains(buf_slice(&out), part))
        fail_msg("%s is not in %s", part, buf_text(&out));
    arena_free(&arena);
    buf_free(&out);
}

TEST(other_lines_are_not_counted) {
    struct tally *tally = new_tally();
    assert_false(add(tally, "{\"version\":4,\"verdict\":\"same\"}"));
    assert_false(add(tally, "{\"version\":1,\"verdict\":\"fine\"}"));
    assert_false(add(tally, "{\"version\":1,\"verd"));
    assert_puts(tally, "\"nothing-compared\",\"safe\":false,\"exit_status\":2");
    assert_puts(tally, "{\"n\":0,\"p50\":null,\"p90\":null,\"p99\":null}");
    tally_free(tally);
}

TEST(the_answer_follows_the_verdicts_and_the_drift) {
    struct tally *tally = new_tally();
    add_verdict(tally, "noise", 1, 0.5);
    add_verdict(tally, "noise", 0, 1);
    assert_puts(tally, "\"safe\":true");
    for (int more = 0; more < 12; more++)
        add_verdict(tally, "noise", 0, 1);
    assert_puts(tally, "Look closer before moving");
    assert_puts(tally, "\"safe\":false");
    add_verdict(tally, "differs", 0, 1);
    assert_true(add(tally, "{\"version\":1,\"verdict\":\"new-fails\"}"));
    assert_true(add(tally, "{\"version\":1,\"verdict\":\"skipped\"}"));
    assert_puts(tally,
                "Not safe to move yet: 1 request kept failing with the new side, and not with "
                "the old side; 1 request kept getting a different answer");
    assert_puts(tally, "Compared 16 of the 17 requests in the results");
    assert_puts(tally, "\"causes\":[{\"verdict\":\"differs\",\"cause\":\"text\",\"count\":1},"
                       "{\"verdict\":\"noise\",\"cause\":\"text\",\"count\":14}]");
    tally_free(tally);
}

static void expect_status(const struct tally *tally, int status) {
    struct decision decision;
    decision_make(&decision, tally);
    assert_int_equal(decision_exit_status(&decision), status);
    assert_int_equal(slice_starts_with(slice_of(answer_title(decision.answer)), "Safe to move"),
                     status == 0);
    decision_free(&decision);
}

TEST(whatever_was_not_compared_counts_against_coverage) {
    static const char *const gaps[] = {"\"skipped\"", "\"old-fails\"", "\"both-fail\"",
                                       "\"noise\",\"unsettled\":true"};
    for (size_t at = 0; at < COUNT_OF(gaps); at++) {
        struct tally *tally = new_tally();
        for (int more = 0; more < 98; more++)
            add_verdict(tally, "same", 0, 0);
        for (int more = 1; more <= 3; more++) {
            assert_true(
                add(tally, "{\"version\":2,\"source\":\"shadow\",\"verdict\":%s}", gaps[at]));
            expect_status(tally, more < 3 ? 0 : 2);
        }
        tally->scope.thresholds.min_coverage = 0.9;
        expect_status(tally, 0);
        tally_free(tally);
    }
}

TEST(an_unfinished_run_or_one_of_unknown_size_is_never_safe) {
    struct tally *tally = new_tally();
    tally->scope.thresholds.min_coverage = 0;
    for (int more = 0; more < 1200; more++)
        add(tally, "{\"version\":1,\"source\":\"compare\",\"verdict\":\"same\"}");
    expect_status(tally, 2);
    tally->scope.is_known = true;
    tally->scope.entries = 1201;
    expect_status(tally, 2);
    assert_puts(tally, "Compared 1,200 of the 1,201 requests in the input (1 unfinished).");
    tally->scope.beyond_limit = 1;
    expect_status(tally, 0);
    tally_free(tally);
}

TEST(percentiles_are_of_first_replies_that_both_succeeded) {
    struct tally *tally = new_tally();
    for (int rank = 100; rank >= 0; rank--)
        add(tally,
            "{\"version\":1,\"verdict\":\"same\",\"old\":[{\"ok\":true,\"total_ms\":%d.5,"
            "\"usage\":{\"prompt\":%d}},{\"ok\":true,\"total_ms\":1e9}],"
            "\"new\":[{\"ok\":%s,\"total_ms\":1e999,\"usage\":{\"prompt\":null}}]}",
            rank, rank * 12345, rank ? "true" : "false");
    assert_puts(tally, "\"old\":{\"n\":100,\"p50\":50.5,\"p90\":90.5,\"p99\":99.5}");
    assert_puts(tally, "\"old\":{\"n\":100,\"p50\":617300,\"p90\":1111000,\"p99\":1222000},"
                       "\"new\":{\"n\":0,");
    tally_free(tally);
}

TEST(prose_from_two_models_in_older_results_is_not_safe) {
    static const char REPLY[] =
        "{\"ok\":true,\"choices\":[{\"content\":\"This is more than a label.\"}]}";
    struct tally *tally = new_tally();
    add(tally,
        "{\"version\":2,\"source\":\"shadow\",\"verdict\":\"noise\",\"models\":{\"old\":\"a\","
        "\"new\":\"b\"},"
        "\"old\":[%s,%s],\"new\":[%s]}",
        REPLY, REPLY, REPLY);
    assert_puts(tally, "Look closer before moving: Nothing scored the answers to 1 request");
    tally_free(tally);
}

TEST(a_small_rule_that_was_not_compared_leaves_doubt) {
    struct tally *tally = new_tally();
    for (int more = 0; more < 200; more++)
        add_verdict(tally, "same", 0, 0);
    expect_status(tally, 0);
    add(tally,
        "{\"version\":3,\"source\":\"shadow\",\"verdict\":\"old-fails\",\"rule\":\"rare-*\"}");
    expect_status(tally, 2);
    assert_puts(tally, "For rare-*, only 0 of 1 request");
    tally_free(tally);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prose_from_two_models_in_older_results_is_not_safe),
        cmocka_unit_test(a_small_rule_that_was_not_compared_leaves_doubt),
        cmocka_unit_test(other_lines_are_not_counted),
        cmocka_unit_test(the_answer_follows_the_verdicts_and_the_drift),
        cmocka_unit_test(whatever_was_not_compared_counts_against_coverage),
        cmocka_unit_test(an_unfinished_run_or_one_of_unknown_size_is_never_safe),
        cmocka_unit_test(percentiles_are_of_first_replies_that_both_succeeded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
