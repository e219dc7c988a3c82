#include "migrate/compare/decision/decision.h"

#include <math.h>

#include "migrate/compare/decision/checks.h"

/* A run of N requests finds, 19 times in 20, a steady change in this many / N of the requests that
 * it was drawn from, and a fault in this many / N of the replies. The first must show once, and the
 * second about five times. */
static const double CHANGES_TO_FIND = 3;
static const double FAULTS_TO_FIND = 9;

static const double EPSILON = 1e-9;

const char *answer_name(enum answer answer) {
    static const char *const names[] = {"safe", "not-safe", "look-closer", "nothing-compared"};
    return names[answer];
}

const char *check_outcome_name(enum check_outcome outcome) {
    static const char *const names[] = {"fail", "doubt", "pass"};
    return names[outcome];
}

int decision_exit_status(const struct decision *decision) {
    return decision->answer == ANSWER_SAFE ? 0 : decision->answer == ANSWER_NOT_SAFE ? 1 : 2;
}

static struct coverage coverage_of(const struct tally *tally) {
    const struct scope *scope = &tally->scope;
    uint64_t accounted = tally->requests + scope->unreadable + scope->beyond_limit;
    uint64_t entries = MAX(scope->entries, accounted + (scope->is_known ? 0 : tally->damaged));
    return (struct coverage){.is_known = scope->is_known || tally->is_shadow,
                             .entries = entries,
                             .compared = tally_compared(tally),
                             .unfinished = scope->is_known ? entries - accounted : 0};
}

/* Appends "3 differ", after `separator` unless it is the first in `out` since `start`. */
static void add_item(struct buf *out, size_t start, const char *separator, uint64_t count,
                     const char *of_one, const char *of_many) {
    if (!count)
        return;
    buf_add_text(out, out->size > start ? separator : "");
    add_count(out, count);
    buf_printf(out, " %s", count == 1 ? of_one : of_many);
}

static void add_flagged(const struct tally *tally, struct buf *out) {
    size_t start = out->size;
    add_item(out, start, " and ", tally->verdicts[VERDICT_DIFFERS], "differs", "differ");
    add_item(out, start, " and ", tally->verdicts[VERDICT_NEW_FAILS],
             "fails only on the new endpoint", "fail only on the new endpoint");
}

static void check_requests(struct decision *decision) {
    const struct tally *tally = decision->tally;
    struct check *check = check_add(decision, "requests", "Single requests",
                                    tally_flagged(tally) ? CHECK_FAIL : CHECK_PASS);
    add_flagged(tally, &check->text);
    buf_add_text(&check->text, tally_flagged(tally) ? "." : "None is shown to differ.");
    check->examples = tally->flagged;
}

static void check_moved(struct decision *decision) {
    const struct tally *tally = decision->tally;
    uint64_t count = tally->verdicts[VERDICT_NOT_MOVED];
    struct check *check =
        check_add(decision, "moved", "Requests that did not move",
                  count && !tally->scope.thresholds.allows_chat ? CHECK_FAIL : CHECK_PASS);
    add_item(&check->text, 0, "", count, "request", "requests");
    buf_add_text(&check->text, count ? " could be served only by the Chat endpoint"
                                     : "None needed the Chat endpoint");
    for (size_t at = 0; at < tally->chat_reason_count; at++)
        buf_printf(&check->text, "%s%s", at ? "; " : ": ", tally->chat_reasons[at]);
    buf_add_text(&check->text, check->outcome == CHECK_FAIL ? ". --allow-chat accepts that." : ".");
    check->examples = tally->not_moved;
}

static void add_left_out(const struct decision *decision, struct buf *out) {
    const struct tally *tally = decision->tally;
    const struct {
        uint64_t count;
        const char *words;
    } parts[] = {
        {tally->scope.unreadable, "unreadable"},
        {tally->scope.is_known ? 0 : tally->damaged, "damaged"},
        {tally->scope.beyond_limit, "beyond --limit"},
        {decision->coverage.unfinished, "unfinished"},
        {tally->verdicts[VERDICT_SKIPPED], "skipped"},
        {tally->verdicts[VERDICT_NOT_MOVED], "not moved"},
        {tally->verdicts[VERDICT_OLD_FAILS], "failed only on the old endpoint"},
        {tally->verdicts[VERDICT_BOTH_FAIL], "failed on both"},
        {tally->unsettled, "compared but unsettled"},
    };
    size_t before = out->size;
    buf_add_text(out, " (");
    size_t start = out->size;
    for (size_t at = 0; at < COUNT_OF(parts); at++)
        add_item(out, start, ", ", parts[at].count, parts[at].words, parts[at].words);
    if (out->size == start)
        out->size = before;
    else
        buf_add_char(out, ')');
}

static void add_coverage(const struct decision *decision, struct buf *out) {
    const struct coverage *coverage = &decision->coverage;
    add_percent(out,
                coverage->entries ? (double)coverage->compared / (double)coverage->entries : 0);
    buf_add_text(out, " of the ");
    add_count(out, coverage->entries);
    buf_add_text(out, decision->tally->is_shadow ? " recorded from live traffic"
                      : coverage->is_known       ? " in the input"
                                                 : " in the results, of an input of unknown size");
    add_left_out(decision, out);
    buf_add_char(out, '.');
}

static void check_coverage(struct decision *decision) {
    const struct tally *tally = decision->tally;
    const struct coverage *coverage = &decision->coverage;
    double least = tally->scope.thresholds.min_coverage;
    bool is_short = (double)coverage->compared - (double)tally->unsettled + EPSILON <
                    least * (double)coverage->entries;
    bool is_doubtful =
        is_short || coverage->unfinished || !coverage->is_known || !coverage->compared;
    struct check *check =
        check_add(decision, "coverage", "Coverage", is_doubtful ? CHECK_DOUBT : CHECK_PASS);
    buf_add_text(&check->text, "Compared ");
    add_coverage(decision, &check->text);
    if (coverage->unfinished)
        buf_add_text(&check->text, " The run is unfinished.");
    if (!coverage->is_known)
        buf_add_text(&check->text, " There is no " SCOPE_NAME
                                   " beside the results; the same compare command writes it.");
    if (is_short) {
        buf_add_text(&check->text, " --min-coverage asks for ");
        add_percent(&check->text, least);
        buf_add_text(&check->text,
                     tally->unsettled
                         ? ", not counting the unsettled, which more --samples may settle."
                         : ".");
    }
    check->examples = tally->left_out;
}

static void sort_checks(struct decision *decision) {
    for (size_t sorted = 1; sorted < decision->checks.count; sorted++) {
        for (struct check *at = &decision->checks.items[sorted];
             at > decision->checks.items && at->outcome < at[-1].outcome; at--) {
            struct check earlier = at[-1];
            at[-1] = *at;
            *at = earlier;
        }
    }
}

static void add_findings(const struct decision *decision, struct buf *out) {
    buf_add_text(out, ": of ");
    add_item(out, out->size, "", decision->coverage.compared, "request compared, ",
             "requests compared, ");
    if (tally_flagged(decision->tally))
        add_flagged(decision->tally, out);
    else
        buf_add_text(out, decision->answer == ANSWER_SAFE
                              ? "none differs beyond the old endpoint's own noise"
                              : "none is shown to differ on its own");
}

static void add_failed_checks(const struct decision *decision, struct buf *out) {
    const char *separator = "; see ";
    VEC_EACH(check, &decision->checks) {
        if (check->outcome == CHECK_PASS || strcmp(check->name, "requests") == 0)
            continue;
        buf_printf(out, "%s\"%s\"", separator, check->label);
        separator = ", ";
    }
}

static void add_blind_spot(const struct decision *decision, struct buf *out) {
    double compared = (double)decision->coverage.compared;
    buf_add_text(out, " A run of this size can miss a steady change in up to ");
    add_percent(out, fmin(CHANGES_TO_FIND / compared, 1));
    buf_add_text(out, " of such requests, or an occasional fault in up to ");
    add_percent(out, fmin(FAULTS_TO_FIND / compared, 1));
    buf_add_text(out, " of replies.");
    if (decision->tally->with_two_models && !decision->tally->meaning.trials)
        buf_add_text(out, " The models differ, so prose was compared only by its figures, names, "
                          "negations, lists and form; --judge compares its meaning.");
}

static void write_headline(struct decision *decision) {
    static const char *const answers[] = {"Safe to move, as far as these requests show",
                                          "Not safe to move yet", "Look closer before moving",
                                          "Nothing could be compared"};
    struct buf *out = &decision->headline;
    buf_add_text(out, answers[decision->answer]);
    if (decision->coverage.compared)
        add_findings(decision, out);
    else
        buf_add_text(out, ": no request was answered by both endpoints");
    add_failed_checks(decision, out);
    buf_add_text(out, ". That is ");
    add_coverage(decision, out);
    if (decision->coverage.compared)
        add_blind_spot(decision, out);
}

void decision_make(struct decision *decision, const struct tally *tally) {
    *decision = (struct decision){tally, .coverage = coverage_of(tally)};
    check_requests(decision);
    check_moved(decision);
    check_coverage(decision);
    checks_add_statistics(decision);
    sort_checks(decision);
    enum check_outcome worst = decision->checks.items[0].outcome;
    decision->answer = worst == CHECK_FAIL            ? ANSWER_NOT_SAFE
                       : !decision->coverage.compared ? ANSWER_NOTHING_COMPARED
                       : worst == CHECK_DOUBT         ? ANSWER_LOOK_CLOSER
                                                      : ANSWER_SAFE;
    write_headline(decision);
}

void decision_free(struct decision *decision) {
    VEC_EACH(check, &decision->checks)
        buf_free(&check->text);
    alloc_free(decision->checks.items);
    buf_free(&decision->headline);
}
