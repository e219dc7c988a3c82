#include "report/tally.h"

#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "json/write.h"

/* A histogram has a bucket for each number of up to four significant digits. */
enum { EXACT_BELOW = 10000, BUCKETS_A_DECADE = 9000, BUCKETS = EXACT_BELOW + 7 * BUCKETS_A_DECADE };

static const double DRIFT_SIGNIFICANCE = 0.01;
static const unsigned PERCENTILES[] = {50, 90, 99};
static const char *const SIDES[] = {"old", "new"};

static const struct measure {
    const char *name;
    const char *label;
    const char *usage; /* its name in `usage`; NULL for a member of the reply itself */
    double steps;      /* what one unit is divided into */
} MEASURES[] = {
    {"prompt_tokens", "Prompt tokens", "prompt", 1},
    {"completion_tokens", "Completion tokens", "completion", 1},
    {"cached_tokens", "Cached tokens", "cached", 1},
    {"first_token_ms", "First token (ms)", NULL, 10},
    {"total_ms", "Total time (ms)", NULL, 10},
};

struct histogram {
    uint64_t count;
    uint32_t buckets[BUCKETS];
};

/* Sums over the requests, each of which compares new-against-old with old-against-old. */
struct drift {
    uint64_t requests;
    double old_old;
    double new_old;
    double squared_gaps;
};

struct tally {
    uint64_t requests;
    uint64_t unsettled;
    uint64_t calls;
    uint64_t tokens;
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t causes[VERDICT_COUNT][CAUSE_COUNT];
    struct drift drift;
    struct histogram histograms[COUNT_OF(MEASURES)][COUNT_OF(SIDES)];
};

const char *verdict_name(enum verdict verdict) {
    static const char *const names[VERDICT_COUNT] = {
        "new-fails", "differs", "both-fail", "old-fails", "noise", "same", "skipped"};
    return names[verdict];
}

const char *cause_name(enum cause cause) {
    static const char *const names[CAUSE_COUNT] = {
        "status",      "choices",        "refusal",    "tool-name", "finish-reason", "json-syntax",
        "json-schema", "tool-arguments", "json-value", "text",      "side-effects"};
    return names[cause];
}

enum verdict verdict_of(const json *result) {
    if (json_int(json_get(result, "version"), 0) == RESULTS_VERSION)
        for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            if (json_is(json_get(result, "verdict"), verdict_name(verdict)))
                return verdict;
    return VERDICT_COUNT;
}

static void histogram_add(struct histogram *histogram, double value) {
    size_t skipped = 0;
    while (round(value) >= EXACT_BELOW && skipped < BUCKETS) {
        value /= 10;
        skipped += BUCKETS_A_DECADE;
    }
    histogram->buckets[(size_t)fmin((double)skipped + round(value), BUCKETS - 1)]++;
    histogram->count++;
}

/* By nearest rank. The histogram is not empty. */
static double histogram_percentile(const struct histogram *histogram, unsigned percent) {
    uint64_t rank = (histogram->count * percent + 99) / 100;
    size_t at = 0;
    for (uint64_t seen = histogram->buckets[0]; seen < rank;)
        seen += histogram->buckets[++at];
    double scale = 1;
    for (; at >= EXACT_BELOW; at -= BUCKETS_A_DECADE)
        scale *= 10;
    return (double)at * scale;
}

struct tally *tally_new(void) {
    return NEW(struct tally);
}

void tally_free(struct tally *tally) {
    free(tally);
}

/* Later replies are left out: they would weigh resampled requests more, and find caches warm. */
static void add_measures(struct tally *tally, const json *result) {
    const json *firsts[] = {json_first(json_get(result, "old")),
                            json_first(json_get(result, "new"))};
    if (!json_is_true(json_get(firsts[0], "ok")) || !json_is_true(json_get(firsts[1], "ok")))
        return;
    for (size_t at = 0; at < COUNT_OF(MEASURES); at++) {
        const struct measure *measure = &MEASURES[at];
        for (size_t side = 0; side < COUNT_OF(SIDES); side++) {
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

static void add_drift(struct drift *drift, const json *disagreement) {
    double old_old = json_number(json_get(disagreement, "old_old"), -1);
    double new_old = json_number(json_get(disagreement, "new_old"), -1);
    if (fmin(old_old, new_old) < 0 || fmax(old_old, new_old) > 1)
        return;
    drift->requests++;
    drift->old_old += old_old;
    drift->new_old += new_old;
    drift->squared_gaps += (new_old - old_old) * (new_old - old_old);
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
    for (size_t side = 0; side < COUNT_OF(SIDES); side++)
        add_spending(tally, json_get(result, SIDES[side]));
    add_drift(&tally->drift, json_get(result, "disagreement"));
    add_measures(tally, result);
    return true;
}

uint64_t tally_count(const struct tally *tally, enum verdict verdict) {
    return tally->verdicts[verdict];
}

static uint64_t flagged(const struct tally *tally) {
    return tally->verdicts[VERDICT_NEW_FAILS] + tally->verdicts[VERDICT_DIFFERS];
}

uint64_t tally_compared(const struct tally *tally) {
    return flagged(tally) + tally->verdicts[VERDICT_NOISE] + tally->verdicts[VERDICT_SAME];
}

/* If the endpoints are alike, each request's gap has a mean of zero, and their sum over the root of
 * their squares is close to a standard normal. This is its upper tail. */
static double drift_chance(const struct drift *drift) {
    if (drift->squared_gaps <= 0)
        return 1;
    return erfc((drift->new_old - drift->old_old) / sqrt(2 * drift->squared_gaps)) / 2;
}

static bool drift_exceeds(const struct drift *drift) {
    return drift_chance(drift) < DRIFT_SIGNIFICANCE;
}

static double drift_mean(const struct drift *drift, double sum) {
    return drift->requests ? sum / (double)drift->requests : 0;
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void add_drift_answer(const struct drift *drift, struct buf *out) {
    if (!drift->requests) {
        buf_add_text(out, "No request was answered by both endpoints.");
        return;
    }
    buf_printf(out,
               "New-against-old disagreement (%.3f) %s old-against-old (%.3f) by more than chance "
               "(p = %.2g, %" PRIu64 " request%s).",
               drift_mean(drift, drift->new_old),
               drift_exceeds(drift) ? "exceeds" : "does not exceed",
               drift_mean(drift, drift->old_old), drift_chance(drift), drift->requests,
               plural(drift->requests));
}

/* Nothing is flagged, yet the run does not show that moving is safe. */
static bool is_doubtful(const struct tally *tally) {
    return drift_exceeds(&tally->drift) || tally->verdicts[VERDICT_OLD_FAILS] ||
           tally->verdicts[VERDICT_BOTH_FAIL] > tally_compared(tally);
}

static void add_answer(const struct tally *tally, struct buf *out) {
    uint64_t compared = tally_compared(tally);
    if (!compared) {
        buf_add_text(out, "Nothing could be compared.");
        return;
    }
    bool drifts = drift_exceeds(&tally->drift);
    buf_add_text(out, flagged(tally)       ? "Not safe to move yet"
                      : is_doubtful(tally) ? "Look closer before moving"
                                           : "Safe to move, as far as these requests show");
    buf_printf(out, ": of %" PRIu64 " request%s compared, ", compared, plural(compared));
    uint64_t differ = tally->verdicts[VERDICT_DIFFERS];
    uint64_t fail = tally->verdicts[VERDICT_NEW_FAILS];
    if (differ)
        buf_printf(out, "%" PRIu64 " %s%s", differ, differ == 1 ? "differs" : "differ",
                   fail ? " and " : "");
    if (fail)
        buf_printf(out, "%" PRIu64 " %s only on the new endpoint", fail,
                   fail == 1 ? "fails" : "fail");
    if (!flagged(tally))
        buf_add_text(out, drifts ? "none differs on its own, but together they differ by more "
                                   "than chance"
                                 : "none differs beyond the old endpoint's own noise");
    if (tally->requests > compared)
        buf_printf(out, "; %" PRIu64 " more could not be compared", tally->requests - compared);
    if (tally->verdicts[VERDICT_OLD_FAILS])
        buf_printf(out, ", %" PRIu64 " because only the old endpoint failed",
                   tally->verdicts[VERDICT_OLD_FAILS]);
    buf_add_char(out, '.');
}

static void put_real(struct buf *out, const char *key, double number) {
    json_put_key(out, key);
    buf_printf(out, "%.10g", number);
}

static void put_drift(const struct drift *drift, struct buf *out) {
    struct buf answer = {0};
    add_drift_answer(drift, &answer);
    json_open_object(out, "drift");
    json_put_int(out, "requests", (int64_t)drift->requests);
    put_real(out, "old_old", drift_mean(drift, drift->old_old));
    put_real(out, "new_old", drift_mean(drift, drift->new_old));
    put_real(out, "p", drift_chance(drift));
    json_put_bool(out, "exceeds", drift_exceeds(drift));
    json_put_string(out, "answer", buf_slice(&answer));
    json_close_object(out);
    buf_free(&answer);
}

static void put_counts(const struct tally *tally, struct buf *out) {
    json_open_object(out, "verdicts");
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        json_put_int(out, verdict_name(verdict), (int64_t)tally->verdicts[verdict]);
    json_close_object(out);
    json_open_array(out, "causes");
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
            if (!tally->causes[verdict][cause])
                continue;
            json_open_object(out, NULL);
            json_put_text(out, "verdict", verdict_name(verdict));
            json_put_text(out, "cause", cause_name(cause));
            json_put_int(out, "count", (int64_t)tally->causes[verdict][cause]);
            json_close_object(out);
        }
    }
    json_close_array(out);
}

static void put_percentiles(const struct histogram *histogram, double steps, struct buf *out) {
    json_put_int(out, "n", (int64_t)histogram->count);
    for (size_t at = 0; at < COUNT_OF(PERCENTILES); at++) {
        buf_printf(out, ",\"p%u\":", PERCENTILES[at]);
        if (histogram->count)
            put_real(out, NULL, histogram_percentile(histogram, PERCENTILES[at]) / steps);
        else
            json_put_text(out, NULL, NULL);
    }
}

static void put_measures(const struct tally *tally, struct buf *out) {
    json_open_array(out, "measures");
    for (size_t at = 0; at < COUNT_OF(MEASURES); at++) {
        json_open_object(out, NULL);
        json_put_text(out, "name", MEASURES[at].name);
        json_put_text(out, "label", MEASURES[at].label);
        for (size_t side = 0; side < COUNT_OF(SIDES); side++) {
            json_open_object(out, SIDES[side]);
            put_percentiles(&tally->histograms[at][side], MEASURES[at].steps, out);
            json_close_object(out);
        }
        json_close_object(out);
    }
    json_close_array(out);
}

void tally_put(const struct tally *tally, struct buf *out, const char *key) {
    struct buf answer = {0};
    add_answer(tally, &answer);
    json_open_object(out, key);
    json_put_string(out, "answer", buf_slice(&answer));
    if (tally_compared(tally))
        json_put_bool(out, "safe", !flagged(tally) && !is_doubtful(tally));
    else
        json_put_text(out, "safe", NULL);
    json_put_int(out, "requests", (int64_t)tally->requests);
    json_put_int(out, "unsettled", (int64_t)tally->unsettled);
    json_put_int(out, "calls", (int64_t)tally->calls);
    json_put_int(out, "tokens", (int64_t)tally->tokens);
    put_counts(tally, out);
    put_drift(&tally->drift, out);
    put_measures(tally, out);
    json_close_object(out);
    buf_free(&answer);
}

static void print_verdict(const struct tally *tally, enum verdict verdict, struct buf *out) {
    buf_printf(out, "  %-10s%7" PRIu64, verdict_name(verdict), tally->verdicts[verdict]);
    const char *separator = "  ";
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (!tally->causes[verdict][cause])
            continue;
        buf_printf(out, "%s%s %" PRIu64, separator, cause_name(cause),
                   tally->causes[verdict][cause]);
        separator = ", ";
    }
    if (verdict == VERDICT_NOISE && tally->unsettled)
        buf_printf(out, " (%" PRIu64 " unsettled: try more --samples)", tally->unsettled);
    buf_add_char(out, '\n');
}

static void print_measures(const struct tally *tally, struct buf *out) {
    bool headed = false;
    for (size_t at = 0; at < COUNT_OF(MEASURES); at++) {
        for (size_t side = 0; side < COUNT_OF(SIDES); side++) {
            const struct histogram *histogram = &tally->histograms[at][side];
            if (!histogram->count)
                continue;
            if (!headed)
                buf_printf(out, "\n%34s%9s%9s%9s\n", "p50", "p90", "p99", "n");
            headed = true;
            buf_printf(out, "  %-20s%s", MEASURES[at].label, SIDES[side]);
            for (size_t rank = 0; rank < COUNT_OF(PERCENTILES); rank++)
                buf_printf(out, "%9.7g",
                           histogram_percentile(histogram, PERCENTILES[rank]) / MEASURES[at].steps);
            buf_printf(out, "%9" PRIu64 "\n", histogram->count);
        }
    }
}

void tally_print(const struct tally *tally, struct buf *out) {
    add_answer(tally, out);
    buf_add_text(out, "\n\n");
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (tally->verdicts[verdict])
            print_verdict(tally, verdict, out);
    print_measures(tally, out);
    buf_add_char(out, '\n');
    add_drift_answer(&tally->drift, out);
    buf_printf(out, "\nThese results took %" PRIu64 " call%s and %" PRIu64 " reported tokens.\n",
               tally->calls, plural(tally->calls), tally->tokens);
}
