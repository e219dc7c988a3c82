#include "migrate/compare/decision/interval.h"

#include <math.h>

#include "unit/random.h"
#include "unit/test.h"

static struct interval of_counts(unsigned worse, unsigned better, unsigned all) {
    struct differences differences = {0};
    for (unsigned at = 0; at < all; at++)
        differences_add(&differences, at < worse ? -1 : at < worse + better ? 1 : 0);
    return interval_of(&differences, all);
}

/* Tango's statistic (1998) for paired proportions, in its closed form. */
static double tango_z(double worse, double better, double all, double mean) {
    double b = -better - worse + (2 * all - better + worse) * mean;
    double q = (sqrt(b * b + 8 * all * worse * mean * (1 - mean)) - b) / (4 * all);
    return (better - worse - all * mean) / sqrt(all * (2 * q + mean * (1 - mean)));
}

TEST(for_right_or_wrong_it_is_tangos_interval) {
    static const unsigned cases[][3] = {
        {0, 0, 10}, {0, 3, 50}, {7, 0, 30}, {20, 12, 300}, {5, 5, 10}};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const unsigned *counts = cases[at];
        struct interval interval = of_counts(counts[0], counts[1], counts[2]);
        assert_float_equal(tango_z(counts[0], counts[1], counts[2], interval.low), 1.96, 1e-3);
        assert_float_equal(tango_z(counts[0], counts[1], counts[2], interval.high), -1.96, 1e-3);
    }
}

TEST(it_stays_between_minus_one_and_one) {
    assert_float_equal(of_counts(4, 0, 4).low, -1, 1e-6);
    assert_float_equal(of_counts(0, 4, 4).high, 1, 1e-6);
    assert_true(of_counts(0, 1, 1).low < 0);
}

/* Each difference is equally likely. */
static const struct {
    const char *name;
    double differences[20];
} SHAPES[] = {
    {"a rare loss, and otherwise agreement", {-1}},
    {"many disagreements", {-1, -1, -1, -1, -1, 1, 1, 1, 1}},
    {"a judge that often wavers", {-1, -1, -0.5, -0.5, -0.5, 0.5, 0.5, 0.5, 1}},
    {"small gains, and a rare failure",
     {-0.95, 0.01, 0.02, 0.01, 0.03, 0.005, 0.01, 0.02, 0.015, 0.01}},
    {"small losses", {-0.2, -0.1, -0.15, -0.1, -0.05, -0.3, 0.1, -0.125, -0.075}},
};

TEST(its_low_end_is_seldom_above_the_truth_whatever_the_shape) {
    enum { RUNS = 200 };
    static const unsigned sizes[] = {10, 40, 300};
    uint64_t seed = 1;
    for (size_t shape = 0; shape < COUNT_OF(SHAPES); shape++) {
        const size_t kinds = COUNT_OF(SHAPES[shape].differences);
        double truth = 0;
        for (size_t at = 0; at < kinds; at++)
            truth += SHAPES[shape].differences[at] / (double)kinds;
        size_t misses = 0;
        for (size_t run = 0; run < RUNS; run++) {
            struct differences differences = {0};
            while (differences.count < sizes[run % COUNT_OF(sizes)])
                differences_add(&differences, RANDOM_OF(&seed, SHAPES[shape].differences));
            misses += interval_of(&differences, (double)differences.count).low > truth;
        }
        if (misses > RUNS / 20)
            fail_msg("%s: too high in %zu of %d runs", SHAPES[shape].name, misses, RUNS);
    }
}

TEST(scores_that_lie_close_together_need_few_requests) {
    struct differences differences = {0};
    for (int at = 0; at < 100; at++)
        differences_add(&differences, at % 2 ? 0.1 : -0.1);
    assert_true(interval_of(&differences, 100).low > -0.05);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(for_right_or_wrong_it_is_tangos_interval),
        cmocka_unit_test(it_stays_between_minus_one_and_one),
        cmocka_unit_test(its_low_end_is_seldom_above_the_truth_whatever_the_shape),
        cmocka_unit_test(scores_that_lie_close_together_need_few_requests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
