#include "migrate/compare/summary.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "json/write.h"

static const unsigned PERCENTILES[] = {50, 90, 99};

static const double DRIFT_SIGNIFICANCE = 0.01;

static bool drift_exceeds(const struct drift *drift) {
    return drift_p_value(drift) < DRIFT_SIGNIFICANCE;
}

static double drift_mean(const struct drift *drift, double sum) {
    return drift->requests ? sum / (double)drift->requests : 0;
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
               drift_mean(drift, drift->old_old), drift_p_value(drift), drift->requests,
               plural(drift->requests));
}

/* Requests that look different but are not confirmed. Pure noise leaves a few requests of any long
 * run unsettled, so those count only if they are over a tenth. */
static uint64_t open_suspects(const struct tally *tally) {
    return tally->cut_short +
           (tally->unsettled * 10 > tally_compared(tally) ? tally->unsettled : 0);
}

/* Whether, even with nothing flagged, the run fails to show that moving is safe. */
static bool is_doubtful(const struct tally *tally) {
    return drift_exceeds(&tally->drift) || open_suspects(tally) || tally->unfinished ||
           tally->verdicts[VERDICT_OLD_FAILS] || tally->verdicts[VERDICT_NOT_MOVED] ||
           tally->verdicts[VERDICT_BOTH_FAIL] > tally_compared(tally);
}

static void add_answer(const struct tally *tally, struct buf *out) {
    uint64_t compared = tally_compared(tally);
    if (!compared) {
        buf_add_text(out, "Nothing could be compared.");
        return;
    }
    bool drifts = drift_exceeds(&tally->drift);
    buf_add_text(out, tally_flagged(tally) ? "Not safe to move yet"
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
    if (!tally_flagged(tally) && open_suspects(tally))
        buf_printf(out,
                   "none is shown to differ, but %" PRIu64 " suspect%s would need more samples",
                   open_suspects(tally), plural(open_suspects(tally)));
    else if (!tally_flagged(tally))
        buf_add_text(out, drifts ? "none differs on its own, but together they differ by more "
                                   "than chance"
                                 : "none differs beyond the old endpoint's own noise");
    if (tally->requests > compared)
        buf_printf(out, "; %" PRIu64 " more could not be compared", tally->requests - compared);
    if (tally->verdicts[VERDICT_OLD_FAILS])
        buf_printf(out, ", %" PRIu64 " because only the old endpoint failed",
                   tally->verdicts[VERDICT_OLD_FAILS]);
    buf_add_text(out, tally->unfinished ? ". The run is unfinished." : ".");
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
    put_real(out, "p", drift_p_value(drift));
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

static void put_percentiles(const struct histogram *histogram, double scale, struct buf *out) {
    json_put_int(out, "n", (int64_t)histogram->count);
    for (size_t at = 0; at < COUNT_OF(PERCENTILES); at++) {
        buf_printf(out, ",\"p%u\":", PERCENTILES[at]);
        if (histogram->count)
            put_real(out, NULL, histogram_percentile(histogram, PERCENTILES[at]) / scale);
        else
            json_put_text(out, NULL, NULL);
    }
}

static void put_measures(const struct tally *tally, struct buf *out) {
    json_open_array(out, "measures");
    for (size_t at = 0; at < MEASURE_COUNT; at++) {
        json_open_object(out, NULL);
        json_put_text(out, "name", MEASURES[at].name);
        json_put_text(out, "label", MEASURES[at].label);
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            json_open_object(out, side_name(side));
            put_percentiles(&tally->histograms[at][side], MEASURES[at].scale, out);
            json_close_object(out);
        }
        json_close_object(out);
    }
    json_close_array(out);
}

void summary_put(const struct tally *tally, struct buf *out, const char *key) {
    struct buf answer = {0};
    add_answer(tally, &answer);
    json_open_object(out, key);
    json_put_string(out, "answer", buf_slice(&answer));
    if (tally_compared(tally))
        json_put_bool(out, "safe", !tally_flagged(tally) && !is_doubtful(tally));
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
    for (size_t at = 0; at < MEASURE_COUNT; at++) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const struct histogram *histogram = &tally->histograms[at][side];
            if (!histogram->count)
                continue;
            if (!headed)
                buf_printf(out, "\n%34s%9s%9s%9s\n", "p50", "p90", "p99", "n");
            headed = true;
            buf_printf(out, "  %-20s%s", MEASURES[at].label, side_name(side));
            for (size_t rank = 0; rank < COUNT_OF(PERCENTILES); rank++)
                buf_printf(out, "%9.7g",
                           histogram_percentile(histogram, PERCENTILES[rank]) / MEASURES[at].scale);
            buf_printf(out, "%9" PRIu64 "\n", histogram->count);
        }
    }
}

void summary_print(const struct tally *tally, struct buf *out) {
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
