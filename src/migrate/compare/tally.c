#include "migrate/compare/tally.h"

#include "base/alloc.h"

const struct measure MEASURES[MEASURE_COUNT] = {
    {"prompt_tokens", "Prompt tokens", "prompt", 1},
    {"completion_tokens", "Completion tokens", "completion", 1},
    {"cached_tokens", "Cached tokens", "cached", 1},
    {"first_token_ms", "First token (ms)", NULL, 10},
    {"total_ms", "Total time (ms)", NULL, 10},
};

struct tally *tally_new(void) {
    return NEW(struct tally);
}

void tally_free(struct tally *tally) {
    alloc_free(tally);
}

/* Later replies are left out: they would weigh resampled requests more, and find caches warm. */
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
                histogram_add(&tally->histograms[at][side], value * measure->steps);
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
