#include "unit/test.h"

#include "base/alloc.h"
#include "base/headers.h"

static struct headers make(struct slice lines) {
    struct headers list = {0};
    while (lines.size) {
        struct slice line = slice_take_until(&lines, '\n');
        struct slice name = slice_take_until(&line, ':');
        assert_true(headers_add(&list, name, line));
    }
    return list;
}

/* Frees the list. */
static void assert_lines(struct headers *list, const char *expected) {
    struct buf lines = {0};
    HEADERS_EACH(header, list)
        buf_printf(&lines, "%s:%s\n", header.name.data, header.value.data);
    assert_string_equal(buf_text(&lines), expected);
    buf_free(&lines);
    headers_free(list);
}

TEST(names_match_in_any_case) {
    struct headers list = make(S("A:1\nEmpty:\na:2\nB:3\nC:4\n"));
    assert_slice(headers_get(&list, "a"), "1");
    assert_non_null(headers_get(&list, "empty").data);
    assert_null(headers_get(&list, "missing").data);
    headers_set(&list, "A", S("5"));
    headers_set(&list, "b", S("3"));
    headers_remove(&list, "c");
    struct headers copy = {0};
    headers_copy(&copy, &list);
    headers_free(&list);
    assert_lines(&copy, "Empty:\nB:3\nA:5\n");
}

TEST(setting_a_field_leaves_no_second_of_its_name) {
    struct headers list = make(S("A:1\nA:2\n"));
    headers_set(&list, "A", S("1"));
    assert_lines(&list, "A:1\n");
}

TEST(no_field_can_smuggle_in_another) {
    struct headers list = {0};
    assert_false(headers_add(&list, S("A"), S("1\r\nB: 2")) ||
                 headers_add(&list, S("A"), S("1\0")));
    assert_false(headers_add(&list, S("A: 1"), S("")) || headers_add(&list, S("A\0"), S("")) ||
                 headers_add(&list, S(""), S("1")));
    assert_true(headers_add(&list, S("X_y.z"), S("é\t1")));
    assert_lines(&list, "X_y.z:é\t1\n");
}

TEST(fields_of_one_hop_stay_behind) {
    struct headers from = make(
        S("Host:h\nAuthorization:k\nX-Hop:1\nConnection:close, x-hop\nCOOKIE:c\nContent-Length:1\n"
          "Accept-Encoding:br\nTransfer-Encoding:chunked\nProxy-Authorization:p\nX-Kept:1\nX-Kept:"
          "2\n"));
    struct headers to = {0};
    headers_forward(&to, &from);
    headers_free(&from);
    assert_lines(&to, "Authorization:k\nX-Kept:1\nX-Kept:2\n");
}

TEST(a_header_that_tells_callers_apart_is_also_kept_from_other_servers) {
    static const char *const names[] = {"Authorization", "api-key",      "X-Goog-Api-Key",
                                        "Helicone-Auth", "X-Auth-Token", "X-Client-Secret"};
    for (size_t at = 0; at < COUNT_OF(names); at++)
        assert_true(names_credential(slice_of(names[at])) &&
                    may_name_credential(slice_of(names[at])));
    assert_true(may_name_credential(S("X-Token-Id")) && may_name_credential(S("X-CSRF-Token")));
    assert_false(names_credential(S("X-Token-Id")) || names_credential(S("X-CSRF-Token")));
    assert_false(may_name_credential(S("Idempotency-Key")) || may_name_credential(S("X-Author")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_in_any_case),
        cmocka_unit_test(setting_a_field_leaves_no_second_of_its_name),
        cmocka_unit_test(no_field_can_smuggle_in_another),
        cmocka_unit_test(fields_of_one_hop_stay_behind),
        cmocka_unit_test(a_header_that_tells_callers_apart_is_also_kept_from_other_servers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
