/* Percentiles to four significant digits, in constant memory. `{0}` is empty. */
#pragma once

#include <stdint.h>

/* A histogram has a bucket for each number of up to four significant digits. */
enum { EXACT_BELOW = 10000, BUCKETS_A_DECADE = 9000, BUCKETS = EXACT_BELOW + 7 * BUCKETS_A_DECADE };

struct histogram {
    uint64_t count;
    uint32_t buckets[BUCKETS];
};

void histogram_add(struct histogram *histogram, double value);

/* By nearest rank. The histogram is not empty. */
double histogram_percentile(const struct histogram *histogram, unsigned percent);
