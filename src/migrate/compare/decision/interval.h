/* A 95% confidence interval for the mean of paired differences that lie between -1 and 1.
 *
 * It is a score interval. A candidate mean is tested with the variance of the likeliest
 * distribution that has that mean, and such a distribution may put weight on -1 or 1 even if no
 * pair showed it. So the interval stays wide when few pairs disagree, where the sample's own
 * variance would be near zero. For right-or-wrong scores it is Tango's interval for paired
 * proportions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { STEPS_PER_UNIT = 100 };

/* A histogram. `{0}` is empty. */
struct differences {
    uint64_t count;
    double sum;
    double weights[2 * STEPS_PER_UNIT + 1];
};

struct interval {
    double mean;
    double low;
    double high;
};

void differences_add(struct differences *differences, double difference);

/* The interval for `count` pairs that are distributed like these. There must be at least one. */
struct interval interval_of(const struct differences *differences, double count);
