#include "migrate/compare/decision/odds.h"

#include <math.h>

enum { THIRD, HALF, TWO_THIRDS };
static const double CHANCES[] = {1.0 / 3, 1.0 / 2, 2.0 / 3};

/* How many values of the Chernoff bound's parameter (the tilt) are tried. The bound holds for any
 * value, so a coarse search for the best is enough. */
enum { TILTS = 60 };
static const double LARGEST_TILT = 20;
static const double TILT_STEP = 0.85;

void odds_add(struct odds *odds, size_t size, size_t having, bool is_in_new) {
    if (!having || having == size)
        return;
    odds->sets[size == 2 ? HALF : having == 1 ? THIRD : TWO_THIRDS]++;
    odds->in_new += is_in_new;
}

double odds_p_value(const struct odds *odds, enum side side) {
    double least = 0;
    double tilt = side == SIDE_NEW ? LARGEST_TILT : -LARGEST_TILT;
    for (int step = 0; step < TILTS; step++) {
        double bound = -tilt * odds->in_new;
        for (size_t at = 0; at < COUNT_OF(CHANCES); at++)
            bound += odds->sets[at] * log1p(CHANCES[at] * expm1(tilt));
        least = fmin(least, bound);
        tilt *= TILT_STEP;
    }
    return exp(least);
}

double odds_least_p_value(const struct odds *odds) {
    return pow(CHANCES[THIRD], odds->sets[THIRD] + odds->sets[TWO_THIRDS]) *
           pow(CHANCES[HALF], odds->sets[HALF]);
}
