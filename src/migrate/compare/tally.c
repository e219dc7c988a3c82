#include "migrate/compare/tally.h"

#include <math.h>

const struct measure MEASURES[MEASURE_COUNT] = {
    {"prompt_tokens", "Prompt tokens", "prompt", 1},
    {"completion_tokens", "Completion tokens", "completion", 1},
    {"cached_tokens", "Cached tokens", "cached", 1},
    {"first_token_ms", "First token (ms)", NULL, 10},
    {"total_ms", "Total time (ms)", NULL, 10},
};

static void histogram_add(struct histogram *histogram, double value) {
    size_t skipped = 0;
    while (round(value) >= EXACT_BELOW && skipped < BUCKETS) {
        value /= 10;
        skipped += BUCKETS_PER_DECADE;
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
    for (; at >= EXACT_BELOW; at -= BUCKETS_PER_DECADE)
        scale *= 10;
    return (double)at * scale;
}

static void drift_add(struct drift *drift, const json *disagreement) {
    double old_old = json_number(json_get(disagreement, "old_old"), -1);
    double new_old = json_number(json_get(disagreement, "new_old"), -1);
    if (fmin(old_old, new_old) < 0 || fmax(old_old, new_old) > 1)
        return;
    drift->requests++;
    drift->old_old += old_old;
    drift->new_old += new_old;
    drift->squared_gaps += (new_old - old_old) * (new_old - old_old);
}

/* Between identical endpoints each request's gap has a mean of zero, so the sum of the gaps divided
 * by the root of the sum of their squares is close to a standard normal. This is its upper tail. */
double drift_p_value(const struct drift *drift) {
    if (drift->squared_gaps <= 0)
        return 1;
    return erfc((drift->new_old - drift->old_old) / sqrt(2 * drift->squared_gaps)) / 2;
}

/* Only each side's first reply counts. Later ones would give more weight to requests that were
 * sampled again, and would find the upstream's prompt cache warm. */
static void add_measures(struct tally *tally, const json *result) {
    const json *firsts[] = {json_first(json_get(result, "old")),
                            json_first(json_get(result, "new"))};
    if (!json_is_true(json_get(firsts[0], "ok")) || !json_is_true(json_get(firsts[1], "ok")))
        return;
    for (size_t at = 0; at < MEASURE_COUNT; at++) {
        const struct measure *measure = &MEASURES[at];
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const json *figure = measure->usage
                                     ? json_get(json_get(firsts[side], "usage"), measure->usage)
                                     : json_get(firsts[side], measure->name);
            double value = json_number(figure, -1);
            if (value >= 0)
                histogram_add(&tally->histograms[at][side], value * measure->scale);
        }
    }
}

static uint64_t count_in(const json *object, const char *key) {
    int64_t count = json_int(json_get(object, key), 0);
    return count > 0 ? (uint64_t)count : 0;
}

static void add_spending(struct tally *tally, const json *replies) {
    JSON_EACH(reply, replies) {
        const json *usage = json_get(reply, "usage");
        tally->calls += count_in(reply, "attempts");
        tally->tokens += count_in(usage, "prompt") + count_in(usage, "completion");
    }
}

bool tally_add(struct tally *tally, const json *result) {
    enum verdict verdict = verdict_of(result);
    if (verdict == VERDICT_COUNT)
        return false;
    tally->requests++;
    tally->verdicts[verdict]++;
    tally->unsettled += json_is_true(json_get(result, "unsettled"));
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        tally->causes[verdict][cause] += json_is(json_get(result, "cause"), cause_name(cause));
    for (enum side side = 0; side < SIDE_COUNT; side++)
        add_spending(tally, json_get(result, side_name(side)));
    drift_add(&tally->drift, json_get(result, "disagreement"));
    add_measures(tally, result);
    return true;
}

uint64_t tally_flagged(const struct tally *tally) {
    return tally->verdicts[VERDICT_NEW_FAILS] + tally->verdicts[VERDICT_DIFFERS];
}

uint64_t tally_compared(const struct tally *tally) {
    return tally_flagged(tally) + tally->verdicts[VERDICT_NOISE] + tally->verdicts[VERDICT_SAME];
}
