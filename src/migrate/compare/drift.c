#include "migrate/compare/drift.h"

#include <math.h>

static const double DRIFT_SIGNIFICANCE = 0.01;

void drift_add(struct drift *drift, const json *disagreement) {
    double old_old = json_number(json_get(disagreement, "old_old"), -1);
    double new_old = json_number(json_get(disagreement, "new_old"), -1);
    if (fmin(old_old, new_old) < 0 || fmax(old_old, new_old) > 1)
        return;
    drift->requests++;
    drift->old_old += old_old;
    drift->new_old += new_old;
    drift->squared_gaps += (new_old - old_old) * (new_old - old_old);
}

/* If the endpoints are alike, each request's gap has a mean of zero, and their sum over the root of
 * their squares is close to a standard normal. This is its upper tail. */
double drift_chance(const struct drift *drift) {
    if (drift->squared_gaps <= 0)
        return 1;
    return erfc((drift->new_old - drift->old_old) / sqrt(2 * drift->squared_gaps)) / 2;
}

bool drift_exceeds(const struct drift *drift) {
    return drift_chance(drift) < DRIFT_SIGNIFICANCE;
}

double drift_mean(const struct drift *drift, double sum) {
    return drift->requests ? sum / (double)drift->requests : 0;
}
