#include "migrate/compare/summary.h"

#include "unit/test.h"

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
                    "{\"version\":1,\"verdict\":\"%s\",\"cause\":\"text\","
                    "\"disagreement\":{\"old_old\":%g,\"new_old\":%g}}",
                    verdict, old_old, new_old));
}

static void assert_puts(const struct tally *tally, const char *part) {
    struct buf out = {0};
    struct arena arena = {0};
    summary_put(tally, &out, NULL);
    assert_non_null(json_parse(&arena, buf_slice(&out), NULL));
    if (!slice_contains(buf_slice(&out), part))
        fail_msg("%s is not in %s", part, buf_text(&out));
    arena_free(&arena);
    buf_free(&out);
}

TEST(other_lines_are_not_counted) {
    struct tally *tally = NEW(struct tally);
    assert_false(add(tally, "{\"version\":3,\"verdict\":\"same\"}"));
    assert_false(add(tally, "{\"version\":1,\"verdict\":\"fine\"}"));
    assert_false(add(tally, "{\"version\":1,\"verd"));
    assert_puts(tally, "\"answer\":\"Nothing could be compared.\",\"safe\":null,\"requests\":0");
    assert_puts(tally, "{\"n\":0,\"p50\":null,\"p90\":null,\"p99\":null}");
    alloc_free(tally);
}

TEST(the_answer_follows_the_verdicts_and_the_drift) {
    struct tally *tally = NEW(struct tally);
    add_verdict(tally, "noise", 1, 0.5);
    add_verdict(tally, "noise", 0, 1);
    assert_puts(tally, "\"safe\":true");
    for (int more = 0; more < 10; more++)
        add_verdict(tally, "noise", 0, 1);
    assert_puts(tally, "Look closer before moving");
    assert_puts(tally, "\"safe\":false");
    add_verdict(tally, "differs", 0, 1);
    assert_true(add(tally, "{\"version\":1,\"verdict\":\"new-fails\"}"));
    assert_true(add(tally, "{\"version\":1,\"verdict\":\"skipped\"}"));
    assert_puts(tally, "Not safe to move yet: of 14 requests compared, 1 differs and 1 fails only "
                       "on the new endpoint; 1 more could not be compared.");
    assert_puts(tally, "\"causes\":[{\"verdict\":\"differs\",\"cause\":\"text\",\"count\":1},"
                       "{\"verdict\":\"noise\",\"cause\":\"text\",\"count\":12}]");
    alloc_free(tally);
}

TEST(what_only_the_old_endpoint_refuses_is_not_called_safe) {
    struct tally *tally = NEW(struct tally);
    add_verdict(tally, "same", 0, 0);
    assert_true(add(tally, "{\"version\":1,\"verdict\":\"old-fails\"}"));
    assert_puts(tally, "1 because only the old endpoint failed.\",\"safe\":false");
    alloc_free(tally);
}

TEST(many_unsettled_requests_are_not_called_safe) {
    struct tally *tally = NEW(struct tally);
    assert_true(add(tally, "{\"version\":1,\"verdict\":\"noise\",\"unsettled\":true}"));
    assert_puts(tally, "1 suspect would need more samples.\",\"safe\":false");
    for (int more = 0; more < 9; more++)
        add_verdict(tally, "same", 0, 0);
    assert_puts(tally, "\"safe\":true");
    alloc_free(tally);
}

TEST(percentiles_are_of_first_replies_that_both_succeeded) {
    struct tally *tally = NEW(struct tally);
    for (int rank = 100; rank >= 0; rank--)
        add(tally,
            "{\"version\":1,\"verdict\":\"same\",\"old\":[{\"ok\":true,\"total_ms\":%d.5,"
            "\"usage\":{\"prompt\":%d}},{\"ok\":true,\"total_ms\":1e9}],"
            "\"new\":[{\"ok\":%s,\"total_ms\":1e999,\"usage\":{\"prompt\":null}}]}",
            rank, rank * 12345, rank ? "true" : "false");
    assert_puts(tally, "\"old\":{\"n\":100,\"p50\":50.5,\"p90\":90.5,\"p99\":99.5}");
    assert_puts(tally, "\"old\":{\"n\":100,\"p50\":617300,\"p90\":1111000,\"p99\":1222000},"
                       "\"new\":{\"n\":0,");
    alloc_free(tally);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_lines_are_not_counted),
        cmocka_unit_test(the_answer_follows_the_verdicts_and_the_drift),
        cmocka_unit_test(what_only_the_old_endpoint_refuses_is_not_called_safe),
        cmocka_unit_test(many_unsettled_requests_are_not_called_safe),
        cmocka_unit_test(percentiles_are_of_first_replies_that_both_succeeded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
