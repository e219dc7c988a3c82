#include "migrate/compare/decision/summary.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "base/wrap.h"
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

static void add_text(const struct check *check, struct buf *out) {
    buf_printf(out, "%.*s%s%.*s", SLICE_ARGS(buf_slice(&check->finding)),
               check->detail.size ? " " : "", SLICE_ARGS(buf_slice(&check->detail)));
}

static void put_check(const struct check *check, struct buf *out) {
    struct buf text = {0};
    add_text(check, &text);
    json_open_object(out, NULL);
    json_put_text(out, "name", check->name);
    json_put_text(out, "label", check->label);
    json_put_text(out, "group", check->group ? check->group->title : NULL);
    json_put_text(out, "outcome", check_outcome_name(check->outcome));
    json_put_string(out, "text", buf_slice(&text));
    json_put_string(out, "advice", buf_slice(&check->advice));
    json_open_array(out, "examples");
    for (size_t at = 0; check->examples && at < check->examples->count; at++) {
        json_open_object(out, NULL);
        json_put_int(out, "index", check->examples->items[at].index);
        json_put_int(out, "line", check->examples->items[at].line);
        json_close_object(out);
    }
    buf_add_text(out, "]}");
    buf_free(&text);
}

static void put_checks(const struct decision *decision, bool of_notes, struct buf *out) {
    json_open_array(out, of_notes ? "notes" : "checks");
    VEC_EACH(check, &decision->checks.list)
        if ((check->outcome == CHECK_NOTE) == of_notes)
            put_check(check, out);
    json_close_array(out);
}

static void put_means(const struct paired *paired, double factor, struct buf *out) {
    json_put_int(out, "requests", (int64_t)paired->requests);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        put_real(out, side_name(side), factor * paired_mean(paired, side));
}

static void put_group(const struct group *group, double margin, struct buf *out) {
    json_open_object(out, NULL);
    json_put_text(out, "title", group->title);
    json_put_text(out, "question", question_name(group->question));
    json_put_int(out, "requests", (int64_t)group->requests);
    if (group->scores.requests && count_compared(group->verdicts)) {
        struct interval interval = group_interval(group, (double)group->scores.requests);
        json_open_object(out, "score");
        json_put_text(out, "source", source_name(group->source));
        put_means(&group->scores, 1, out);
        put_real(out, "difference", interval.mean);
        put_real(out, "low", interval.low);
        put_real(out, "high", interval.high);
        put_real(out, "margin", margin);
        json_close_object(out);
    }
    if (group->costs.requests) {
        json_open_object(out, "cost");
        put_means(&group->costs, 1000, out);
        json_close_object(out);
    }
    json_close_object(out);
}

static void put_headline(const struct decision *decision, struct buf *out) {
    struct buf headline = {0};
    decision_add_headline(decision, &headline);
    json_put_string(out, "answer", buf_slice(&headline));
    buf_free(&headline);
    json_open_array(out, "statements");
    VEC_EACH(statement, &decision->statements)
        json_put_text(out, NULL, *statement);
    json_close_array(out);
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
            continue; /* replies do not record their length, so the page cannot plot it */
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
    put_headline(decision, out);
    put_coverage(decision, out);
    put_checks(decision, false, out);
    put_checks(decision, true, out);
    json_open_array(out, "groups");
    VEC_EACH(group, &tally->groups)
        put_group(*group, tally->scope.thresholds.margin, out);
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
    buf_printf(out, "  %-10s%7" PRIu64 "  %s", verdict_name(verdict), tally->verdicts[verdict],
               verdict_meaning(verdict));
    size_t bare = out->size;
    for (enum cause cause = 0; verdict == VERDICT_DIFFERS && cause < CAUSE_COUNT; cause++)
        if (tally->causes[verdict][cause])
            buf_printf(out, "%s%" PRIu64 " in %s", out->size > bare ? ", " : ": ",
                       tally->causes[verdict][cause], cause_name(cause));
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

bool summary_is_prominent(const struct check *check) {
    return check->outcome != CHECK_PASS || strcmp(check->name, "score") == 0;
}

void summary_add_check(const struct check *check, struct buf *out) {
    size_t count = check->outcome <= CHECK_DOUBT && check->examples ? check->examples->count : 0;
    add_text(check, out);
    for (size_t at = 0; at < MIN(count, MAX_LINES_NAMED); at++)
        buf_printf(out, "%s %" PRIu32,
                   at          ? ","
                   : count > 1 ? " See lines"
                               : " See line",
                   check->examples->items[at].line);
    buf_add_text(out, count > MAX_LINES_NAMED ? " and more." : count ? "." : "");
}

void summary_add_label(const struct decision *decision, const struct check *check,
                       struct buf *out) {
    buf_add_text(out, check->label);
    if (check->group && decision->tally->groups.count > 1)
        buf_printf(out, " [%s]", check->group->title);
}

/* Prints the text after `lead`, and empties the text. */
static void print_paragraph(const char *lead, struct buf *text, size_t width, struct buf *out) {
    struct buf printable = {0};
    utf8_add_printable(&printable, buf_slice(text));
    buf_add_text(out, lead);
    add_wrapped(out, buf_slice(&printable), strlen(lead), width);
    buf_free(&printable);
    buf_clear(text);
}

static void print_checks(const struct decision *decision, size_t width, struct buf *out) {
    static const char *const leads[] = {"  fail   ", "  doubt  ", "  note   ", "  pass   "};
    struct buf text = {0};
    size_t folded = 0;
    VEC_EACH(check, &decision->checks.list) {
        folded += !summary_is_prominent(check);
        if (!summary_is_prominent(check))
            continue;
        summary_add_label(decision, check, &text);
        buf_add_text(&text, ": ");
        summary_add_check(check, &text);
        print_paragraph(leads[check->outcome], &text, width, out);
        buf_add(&text, buf_slice(&check->advice));
        if (text.size)
            print_paragraph("         Next: ", &text, width, out);
    }
    if (decision->coverage.compared)
        buf_printf(out, "%s%zu %scheck%s, which the report lists\n", leads[CHECK_PASS], folded,
                   folded < decision->checks.list.count ? "other " : "", plural(folded));
    buf_free(&text);
}

void summary_print(const struct decision *decision, size_t width, struct buf *out) {
    const struct tally *tally = decision->tally;
    struct buf text = {0};
    buf_printf(out, "%s\n", answer_title(decision->answer));
    VEC_EACH(statement, &decision->statements) {
        buf_add_text(&text, *statement);
        print_paragraph("  ", &text, width, out);
    }
    buf_free(&text);
    buf_add_char(out, '\n');
    print_checks(decision, width, out);
    buf_add_char(out, '\n');
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (tally->verdicts[verdict])
            print_verdict(tally, verdict, out);
    print_measures(tally, out);
    buf_printf(out, "\n%s\n", decision->spending);
}
