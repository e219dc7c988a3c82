#include "migrate/compare/decision/interval.h"

#include "base/alloc.h"

static const double Z = 1.959964; /* the z-score for 95% confidence, two-sided */

enum { BISECTIONS = 32 };

/* A difference's weight is divided between the two nearest buckets, so that the mean stays
 * exact. */
void differences_add(struct differences *differences, double difference) {
    double place = (difference + 1) * STEPS_PER_UNIT;
    size_t below = MIN((size_t)place, COUNT_OF(differences->weights) - 2);
    differences->weights[below] += 1 - (place - (double)below);
    differences->weights[below + 1] += place - (double)below;
    differences->sum += difference;
    differences->count++;
}

/* Finds the likeliest distribution whose mean is `mean`, which must be below the sample's mean. In
 * it, each difference d has its observed weight / (1 + t (d - mean)), and -1 has the remaining
 * weight. Returns the Lagrange multiplier t. A `sign` of -1 negates the differences. */
static double multiplier_for(const struct differences *differences, double sign, double mean) {
    double low = 0;
    double high = 1 / (1 + mean);
    for (int turn = 0; turn < BISECTIONS; turn++) {
        double t = (low + high) / 2;
        double excess = 0;
        for (size_t at = 0; at < COUNT_OF(differences->weights); at++) {
            double offset = sign * ((double)at / STEPS_PER_UNIT - 1) - mean;
            excess += differences->weights[at] * offset / (1 + t * offset);
        }
        *(excess > 0 ? &low : &high) = t;
    }
    return low;
}

/* The variance of the distribution in multiplier_for() is (observed - mean) / t, so the squared
 * z-score of a candidate mean is count * t * (observed - mean). */
static double lower_bound(const struct differences *differences, double sign, double count) {
    double observed = sign * differences->sum / (double)differences->count;
    double rejected = -1;
    double accepted = observed;
    for (int turn = 0; turn < BISECTIONS && accepted > -1; turn++) {
        double mean = (rejected + accepted) / 2;
        double z_squared = count * multiplier_for(differences, sign, mean) * (observed - mean);
        *(z_squared > Z * Z ? &rejected : &accepted) = mean;
    }
    return rejected;
}

struct interval interval_of(const struct differences *differences, double count) {
    return (struct interval){differences->sum / (double)differences->count,
                             lower_bound(differences, 1, count),
                             -lower_bound(differences, -1, count)};
}
