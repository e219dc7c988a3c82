/* Whether, over a whole run, the new endpoint is further from the old than that is from itself. */
#pragma once

#include "json/json.h"

/* Sums over the requests, each of which compares new-against-old with old-against-old. */
struct drift {
    uint64_t requests;
    double old_old;
    double new_old;
    double squared_gaps;
};

/* Takes a result's `disagreement`, which may be null. */
void drift_add(struct drift *drift, const json *disagreement);

/* How often endpoints that are alike would drift as far. */
double drift_chance(const struct drift *drift);
bool drift_exceeds(const struct drift *drift);

/* Of one of its sums. */
double drift_mean(const struct drift *drift, double sum);
