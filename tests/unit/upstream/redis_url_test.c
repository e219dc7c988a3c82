#include "upstream/redis_url.h"

#include "base/alloc.h"
#include "unit/test.h"

TEST(reads_each_part) {
    struct redis_url url;
    assert_null(redis_url_parse(&url, S(" rediss://app%40one@cache.example:6380/3\n")));
    assert_string_equal(url.authority, "cache.example:6380");
    assert_string_equal(url.user, "app@one");
    assert_int_equal(url.database, 3);
    assert_true(url.uses_tls);
}

TEST(has_defaults) {
    struct redis_url url;
    assert_null(redis_url_parse(&url, S("redis://[::1]/")));
    assert_string_equal(url.authority, "[::1]:6379");
    assert_string_equal(url.user, "");
    assert_int_equal(url.database, 0);
    assert_false(url.uses_tls);
}

TEST(says_what_is_wrong) {
    static const char *const cases[][2] = {
        {"cache:6379", "redis://"},
        {"https://cache", "redis://"},
        {"redis://:sesame@cache", "password"},
        {"redis://cache/one", "database"},
        {"redis://cache?ssl=true", "database"},
        {"redis://cache:99999", "Port"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const char *problem = redis_url_parse(&(struct redis_url){0}, slice_of(cases[at][0]));
        assert_true(slice_contains(slice_of(problem), cases[at][1]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_part),
        cmocka_unit_test(has_defaults),
        cmocka_unit_test(says_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
