#include "migrate/compare/permutation.h"

#include <math.h>

#include "base/alloc.h"
#include "base/hash.h"

/* The significance level is 1 in 1,000 for each test, and a request is tested up to five times.
 * That takes at least seven replies a side: then 2 of the 3,432 ways to split them are extreme. */
enum { PERMUTATIONS = 10000, MAX_EXTREME = PERMUTATIONS / 1000 };

static const double EPSILON = 1e-6;

static double mean_between(const struct distances *distances, const size_t *rows, size_t row_count,
                           const size_t *columns, size_t column_count) {
    double sum = 0;
    for (size_t row = 0; row < row_count; row++)
        for (size_t column = 0; column < column_count; column++)
            sum += distances->between[rows[row] * distances->count + columns[column]];
    return sum / (double)(row_count * (rows == columns ? column_count - 1 : column_count));
}

static void set_identity(size_t order[static MAX_REPLIES]) {
    for (size_t at = 0; at < MAX_REPLIES; at++)
        order[at] = at;
}

struct mean_distances mean_distances_of(const struct distances *distances, size_t old_count,
                                        size_t new_count) {
    size_t old[MAX_REPLIES];
    set_identity(old);
    const size_t *new = old + distances->old_count;
    double old_old = mean_between(distances, old, old_count, old, old_count);
    return (struct mean_distances){
        .old_old = old_old,
        .new_new =
            new_count > 1 ? mean_between(distances, new, new_count, new, new_count) : old_old,
        .new_old = mean_between(distances, new, new_count, old, old_count),
    };
}

/* One feature's test statistic. */
struct statistic {
    const struct distances *distances;
    double mean;  /* of all its distances */
    double range; /* largest distance minus smallest */
    double observed;
    size_t extreme; /* permutations whose maximum was at least `observed` */
};

/* How much the mean distance between the two groups exceeds the overall mean. Dividing by the range
 * makes a small but consistent change of wording count as much as a changed label. */
static double separation(const struct statistic *statistic, const size_t *order) {
    size_t old_count = statistic->distances->old_count;
    size_t new_count = statistic->distances->count - old_count;
    return (mean_between(statistic->distances, order, old_count, order + old_count, new_count) -
            statistic->mean) /
           statistic->range;
}

static struct statistic observe(const struct distances *distances, const size_t *order) {
    size_t count = distances->count;
    double smallest = 1;
    double largest = 0;
    for (size_t row = 1; row < count; row++) {
        for (size_t column = 0; column < row; column++) {
            smallest = fmin(smallest, distances->between[row * count + column]);
            largest = fmax(largest, distances->between[row * count + column]);
        }
    }
    struct statistic statistic = {.distances = distances,
                                  .mean = mean_between(distances, order, count, order, count),
                                  .range = largest - smallest > EPSILON ? largest - smallest : 1};
    statistic.observed = separation(&statistic, order);
    return statistic;
}

static void shuffle(size_t *order, size_t count, uint64_t *state) {
    for (size_t left = count; left > 1; left--) {
        *state = hash_quick(*state, S("deal")); /* an arbitrary constant */
        size_t picked = *state % left;
        size_t last = order[left - 1];
        order[left - 1] = order[picked];
        order[picked] = last;
    }
}

double permutation_test(struct distances *features, size_t count) {
    struct statistic *statistics = alloc_zeroed(count * sizeof *statistics);
    size_t order[MAX_REPLIES];
    set_identity(order);
    for (size_t at = 0; at < count; at++)
        statistics[at] = observe(&features[at], order);
    uint64_t state = 0;
    size_t fewest = 0;
    size_t done = 0;
    /* Stops early once nothing can be confirmed, since a rough p-value is then enough. */
    for (; done < PERMUTATIONS && fewest <= 4 * (size_t)MAX_EXTREME; done++) {
        shuffle(order, features->count, &state);
        double best = -1;
        for (size_t at = 0; at < count; at++)
            best = fmax(best, separation(&statistics[at], order));
        fewest = SIZE_MAX;
        for (size_t at = 0; at < count; at++) {
            statistics[at].extreme += best >= statistics[at].observed - EPSILON;
            fewest = MIN(fewest, statistics[at].extreme);
        }
    }
    for (size_t at = 0; at < count; at++)
        features[at].confirmed = statistics[at].extreme <= MAX_EXTREME;
    alloc_free(statistics);
    return (double)fewest / (double)done;
}
