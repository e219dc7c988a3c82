#include "migrate/compare/background.h"

#include "unit/test.h"

static void stop(struct background *background) {
    background_stop(background);
    loop_free(background->loop);
}

TEST(background_work_leaves_half_of_the_memory_to_clients) {
    struct budget memory = {.limit = 1000, .grain = 10};
    struct claim client = {.budget = &memory};
    struct background background;
    struct background_claim claim = {0};
    assert_true(background_start(&background, SIZE_MAX, &memory, NULL));
    claim_set(&client, 200);
    for (int piece = 0; piece < 40; piece++) /* each is smaller than the grain */
        assert_true(background_claim(&background, &claim, 5));
    assert_int_equal(memory.used, 400);
    assert_false(background_claim(&background, &claim, 101));
    assert_true(background_claim(&background, &claim, 100));
    background_release(&claim);
    assert_int_equal(memory.used, 200);
    stop(&background);
}

TEST(a_full_queue_takes_nothing_until_work_is_released) {
    struct background background;
    struct background_claim first = {0};
    struct background_claim second = {0};
    assert_true(background_start(&background, 100, NULL, NULL));
    assert_true(background_claim(&background, &first, 150));
    assert_false(background_claim(&background, &second, 1));
    background_release(&first);
    assert_true(background_claim(&background, &second, 1));
    stop(&background);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(background_work_leaves_half_of_the_memory_to_clients),
        cmocka_unit_test(a_full_queue_takes_nothing_until_work_is_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
