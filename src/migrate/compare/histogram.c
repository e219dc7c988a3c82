#include "migrate/compare/histogram.h"

#include <math.h>
#include <stddef.h>

void histogram_add(struct histogram *histogram, double value) {
    size_t skipped = 0;
    while (round(value) >= EXACT_BELOW && skipped < BUCKETS) {
        value /= 10;
        skipped += BUCKETS_A_DECADE;
    }
    histogram->buckets[(size_t)fmin((double)skipped + round(value), BUCKETS - 1)]++;
    histogram->count++;
}

double histogram_percentile(const struct histogram *histogram, unsigned percent) {
    uint64_t rank = (histogram->count * percent + 99) / 100;
    size_t at = 0;
    for (uint64_t seen = histogram->buckets[0]; seen < rank;)
        seen += histogram->buckets[++at];
    double scale = 1;
    for (; at >= EXACT_BELOW; at -= BUCKETS_A_DECADE)
        scale *= 10;
    return (double)at * scale;
}
