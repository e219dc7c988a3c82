#include "migrate/compare/decision/summary.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "migrate/compare/decision/checks.h"
#include "json/write.h"

enum { MAX_LINES_NAMED = 5 };

static const unsigned PERCENTILES[] = {50, 90, 99};

static void put_real(struct buf *out, const char *key, double number) {
    json_put_key(out, key);
    buf_printf(out, "%.10g", number);
}

static void put_coverage(const struct decision *decision, struct buf *out) {
    json_open_object(out, "coverage");
    if (decision->coverage.is_known)
        json_put_int(out, "entries", (int64_t)decision->coverage.entries);
    else
        json_put_text(out, "entries", NULL);
    json_put_int(out, "compared", (int64_t)decision->coverage.compared);
    json_put_int(out, "unreadable", (int64_t)decision->tally->scope.unreadable);
    json_put_int(out, "unfinished", (int64_t)decision->coverage.unfinished);
    json_put_int(out, "beyond_limit", (int64_t)decision->tally->scope.beyond_limit);
    json_close_object(out);
}

static void put_check(const struct check *check, struct buf *out) {
    json_open_object(out, NULL);
    json_put_text(out, "name", check->name);
    json_put_text(out, "label", check->label);
    json_put_text(out, "outcome", check_outcome_name(check->outcome));
    json_put_string(out, "text", buf_slice(&check->text));
    json_open_array(out, "examples");
    for (size_t at = 0; at < check->examples.count; at++) {
        json_open_object(out, NULL);
        json_put_int(out, "index", check->examples.items[at].index);
        json_put_int(out, "line", check->examples.items[at].line);
        json_close_object(out);
    }
    json_close_array(out);
    json_close_object(out);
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
        if (MEASURES[at].limit == LIMIT_LENGTH)
            continue; /* a reply does not carry it, so the page could not plot it */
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

void summary_put(const struct decision *decision, struct buf *out, const char *key) {
    const struct tally *tally = decision->tally;
    json_open_object(out, key);
    json_put_text(out, "decision", answer_name(decision->answer));
    json_put_bool(out, "safe", decision->answer == ANSWER_SAFE);
    json_put_int(out, "exit_status", decision_exit_status(decision));
    json_put_string(out, "answer", buf_slice(&decision->headline));
    put_coverage(decision, out);
    json_open_array(out, "checks");
    VEC_EACH(check, &decision->checks)
        put_check(check, out);
    json_close_array(out);
    json_put_int(out, "requests", (int64_t)tally->requests);
    json_put_int(out, "unsettled", (int64_t)tally->unsettled);
    json_put_int(out, "calls", (int64_t)tally->calls);
    json_put_int(out, "tokens", (int64_t)tally->tokens);
    put_counts(tally, out);
    put_measures(tally, out);
    json_close_object(out);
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

void summary_add_check(const struct check *check, struct buf *out) {
    size_t count = check->outcome == CHECK_PASS ? 0 : check->examples.count;
    buf_add(out, buf_slice(&check->text));
    for (size_t at = 0; at < MIN(count, MAX_LINES_NAMED); at++)
        buf_printf(out, "%s %" PRIu32,
                   at          ? ","
                   : count > 1 ? " Lines"
                               : " Line",
                   check->examples.items[at].line);
    buf_add_text(out, count > MAX_LINES_NAMED ? " and more." : count ? "." : "");
}

static void print_checks(const struct decision *decision, struct buf *out) {
    struct buf text = {0};
    size_t passed = 0;
    VEC_EACH(check, &decision->checks) {
        passed += check->outcome == CHECK_PASS;
        if (check->outcome == CHECK_PASS)
            continue;
        buf_clear(&text);
        summary_add_check(check, &text);
        buf_printf(out, "  %-7s%s: ", check_outcome_name(check->outcome), check->label);
        utf8_add_printable(out, buf_slice(&text));
        buf_add_char(out, '\n');
    }
    if (decision->coverage.compared)
        buf_printf(out, "  %-7s%zu of %zu checks\n", "pass", passed, decision->checks.count);
    buf_free(&text);
}

void summary_print(const struct decision *decision, struct buf *out) {
    const struct tally *tally = decision->tally;
    buf_add(out, buf_slice(&decision->headline));
    buf_add_text(out, "\n\n");
    print_checks(decision, out);
    buf_add_char(out, '\n');
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (tally->verdicts[verdict])
            print_verdict(tally, verdict, out);
    print_measures(tally, out);
    buf_add_text(out, "\nThese results took ");
    add_count(out, tally->calls);
    buf_printf(out, " call%s and ", plural(tally->calls));
    add_count(out, tally->tokens);
    buf_add_text(out, " reported tokens.\n");
}
