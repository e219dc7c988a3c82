#include "base/clock.h"
#include "server/observe/traces/exporter.h"
#include "unit/test.h"

/* The waits must fill most of the range from `least` to half as much again, and stay inside it. */
static void assert_waits(unsigned attempts, int64_t retry_after, int64_t least) {
    int64_t shortest = INT64_MAX;
    int64_t longest = 0;
    for (int trial = 0; trial < 1000; trial++) {
        int64_t wait = exporter_retry_wait(attempts, retry_after);
        shortest = MIN(shortest, wait);
        longest = MAX(longest, wait);
    }
    assert_in_range(shortest, least, least + least / 10);
    assert_in_range(longest, least + least * 4 / 10, least + least / 2);
}

TEST(retries_back_off_with_jitter_and_never_come_before_retry_after) {
    assert_waits(1, 0, SECOND);
    assert_waits(2, SECOND, 2 * SECOND);
    assert_waits(1, 30 * SECOND, 30 * SECOND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(retries_back_off_with_jitter_and_never_come_before_retry_after),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
