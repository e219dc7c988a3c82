/* A 95% confidence interval for the mean of paired differences that lie between -1 and 1.
 *
 * The interval holds every candidate mean that a score test (Rao's) does not reject. The test takes
 * its variance from the likeliest distribution that has the candidate mean. That distribution may
 * put weight on -1 or 1 even if no pair had such a difference. So the interval stays wide when few
 * pairs disagree, although the sample variance is then near zero. For right-or-wrong scores it is
 * Tango's interval for paired proportions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { STEPS_PER_UNIT = 100 };

/* A histogram of the differences. `{0}` is empty. */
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

/* The interval for `count` pairs that are distributed like `differences`, which must not be
 * empty. */
struct interval interval_of(const struct differences *differences, double count);
