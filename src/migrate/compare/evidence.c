#include "migrate/compare/evidence.h"

#include <math.h>

#include "base/alloc.h"
#include "base/hash.h"

/* One in 1,000 a test, and a request is tested up to five times. The clearest case passes from
 * seven replies a side, where 2 of the 3,432 deals do as well. */
enum { DEALS = 10000, LUCKY_DEALS = DEALS / 1000 };

static const double ROUNDING = 1e-6;

static double mean_between(const struct distances *distances, const size_t *rows, size_t row_count,
                           const size_t *columns, size_t column_count) {
    double sum = 0;
    for (size_t row = 0; row < row_count; row++)
        for (size_t column = 0; column < column_count; column++)
            sum += distances->between[rows[row] * distances->count + columns[column]];
    return sum / (double)(row_count * (rows == columns ? column_count - 1 : column_count));
}

static void deal_in_order(size_t deal[static MAX_REPLIES]) {
    for (size_t at = 0; at < MAX_REPLIES; at++)
        deal[at] = at;
}

struct spread spread_of(const struct distances *distances, size_t olds, size_t news) {
    size_t old[MAX_REPLIES];
    deal_in_order(old);
    const size_t *new = old + distances->old_count;
    double old_old = mean_between(distances, old, olds, old, olds);
    return (struct spread){
        .old_old = old_old,
        .new_new = news > 1 ? mean_between(distances, new, news, new, news) : old_old,
        .new_old = mean_between(distances, new, news, old, olds),
    };
}

/* One aspect's part in the test. */
struct entrant {
    const struct distances *distances;
    double mean;  /* of all its distances */
    double range; /* likewise */
    double observed;
    size_t matched; /* deals that did as well */
};

/* How far the groups of a deal lie apart. Measured against the range, a small but steady change of
 * wording weighs as much as a changed label. */
static double separation(const struct entrant *entrant, const size_t *deal) {
    size_t olds = entrant->distances->old_count;
    size_t news = entrant->distances->count - olds;
    return (mean_between(entrant->distances, deal, olds, deal + olds, news) - entrant->mean) /
           entrant->range;
}

static struct entrant enter(const struct distances *distances, const size_t *deal) {
    size_t count = distances->count;
    double least = 1;
    double most = 0;
    for (size_t row = 1; row < count; row++) {
        for (size_t column = 0; column < row; column++) {
            least = fmin(least, distances->between[row * count + column]);
            most = fmax(most, distances->between[row * count + column]);
        }
    }
    struct entrant entrant = {.distances = distances,
                              .mean = mean_between(distances, deal, count, deal, count),
                              .range = most - least > ROUNDING ? most - least : 1};
    entrant.observed = separation(&entrant, deal);
    return entrant;
}

static void shuffle(size_t *deal, size_t count, uint64_t *state) {
    for (size_t left = count; left > 1; left--) {
        *state = hash_quick(*state, S("deal"));
        size_t picked = *state % left;
        size_t last = deal[left - 1];
        deal[left - 1] = deal[picked];
        deal[picked] = last;
    }
}

double evidence_weigh(const struct distances *aspects, size_t count, bool *confirmed) {
    struct entrant *entrants = alloc_zeroed(count * sizeof *entrants);
    size_t deal[MAX_REPLIES];
    deal_in_order(deal);
    for (size_t at = 0; at < count; at++)
        entrants[at] = enter(&aspects[at], deal);
    uint64_t state = 0;
    size_t fewest = 0;
    size_t dealt = 0;
    /* Once nothing can be confirmed, a rough share will do. */
    for (; dealt < DEALS && fewest <= 4 * (size_t)LUCKY_DEALS; dealt++) {
        shuffle(deal, aspects->count, &state);
        double best = -1;
        for (size_t at = 0; at < count; at++)
            best = fmax(best, separation(&entrants[at], deal));
        fewest = SIZE_MAX;
        for (size_t at = 0; at < count; at++) {
            entrants[at].matched += best >= entrants[at].observed - ROUNDING;
            fewest = MIN(fewest, entrants[at].matched);
        }
    }
    for (size_t at = 0; at < count; at++)
        confirmed[at] = entrants[at].matched <= LUCKY_DEALS;
    alloc_free(entrants);
    return (double)fewest / (double)dealt;
}
