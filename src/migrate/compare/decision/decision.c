#include "migrate/compare/decision/decision.h"

#include <math.h>

#include "migrate/compare/decision/scores.h"
#include "migrate/compare/decision/statistics.h"

/* A run of N requests has a 95% chance of finding a consistent change that affects a share
 * CHANGES_TO_FIND / N of the requests, or a random fault that affects a share FAULTS_TO_FIND / N of
 * the replies. The second is larger because a fault must occur about five times to be
 * significant. */
static const double CHANGES_TO_FIND = 3;
static const double FAULTS_TO_FIND = 9;

enum { MAX_GROUPS_NAMED = 5 };

const char *answer_name(enum answer answer) {
    static const char *const names[] = {"safe", "not-safe", "look-closer", "nothing-compared"};
    return names[answer];
}

const char *answer_title(enum answer answer) {
    static const char *const titles[] = {"Safe to move, as far as these requests show",
                                         "Not safe to move yet", "Look closer before moving",
                                         "Nothing could be compared"};
    return titles[answer];
}

const char *check_outcome_name(enum check_outcome outcome) {
    static const char *const names[] = {"fail", "doubt", "note", "pass"};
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
                             .compared = count_compared(tally->verdicts),
                             .unfinished = scope->is_known ? entries - accounted : 0};
}

static void check_requests(struct checks *checks) {
    const struct group *group = checks->group;
    uint64_t failing = group->verdicts[VERDICT_NEW_FAILS];
    uint64_t differing = group->verdicts[VERDICT_DIFFERS];
    const char *new = side_phrase(checks, SIDE_NEW);
    struct check *check = check_add(checks, "requests", "Single requests",
                                    failing || differing ? CHECK_FAIL : CHECK_PASS);
    check->examples = &group->flagged;
    if (!failing && !differing) {
        buf_printf(&check->finding, "No request keeps failing with %s%s.", new,
                   group->drift.requests ? ", or is shown to get a different answer" : "");
        return;
    }
    if (failing)
        buf_printf(&check->finding, "%s kept failing with %s, and not with %s%s",
                   requests_phrase(checks, failing), new, side_phrase(checks, SIDE_OLD),
                   differing ? "; " : ".");
    if (differing)
        buf_printf(&check->finding, "%s kept getting a different answer from %s than from %s.",
                   requests_phrase(checks, differing), new, side_phrase(checks, SIDE_OLD));
    buf_add_text(&check->advice, "Read those requests in the report.");
    if (differing && group->question == QUESTION_NO_WORSE)
        buf_add_text(&check->advice, " A different answer may be a better one. To find out, give "
                                     "expected answers, --grader or --judge.");
}

static void check_sources(struct checks *checks) {
    if (!checks->tally->has_mixed_methods)
        return;
    struct check *check = check_add(checks, "sources", "Mixed scores", CHECK_DOUBT);
    buf_add_text(&check->finding, "The scores come from runs that may have graded differently.");
    buf_add_text(&check->advice, "Run again with the --answer, --grader or --judge that should "
                                 "decide, and without --limit.");
}

static void check_moved(struct checks *checks) {
    const struct tally *tally = checks->tally;
    uint64_t count = tally->verdicts[VERDICT_NOT_MOVED];
    bool fails = count && !tally->scope.thresholds.allows_chat;
    struct check *check =
        check_add(checks, "moved", "Requests that did not move", fails ? CHECK_FAIL : CHECK_PASS);
    buf_printf(&check->finding, "%s needed the Chat endpoint",
               count ? requests_phrase(checks, count) : "No request");
    for (size_t at = 0; at < tally->chat_reason_count; at++)
        buf_printf(&check->finding, "%s%s", at ? "; " : ": ", tally->chat_reasons[at]);
    buf_add_char(&check->finding, '.');
    if (fails)
        buf_add_text(&check->advice, "Change those requests, or accept with --allow-chat that the "
                                     "proxy keeps them on Chat.");
    check->examples = &tally->not_moved;
}

static void describe_coverage(struct decision *decision, struct buf *out) {
    const struct tally *tally = decision->tally;
    const struct coverage *coverage = &decision->coverage;
    struct checks *checks = &decision->checks;
    const struct {
        uint64_t count;
        const char *words;
    } parts[] = {
        {tally->scope.unreadable, "unreadable"},
        {tally->scope.is_known ? 0 : tally->damaged, "damaged"},
        {tally->scope.beyond_limit, "beyond --limit"},
        {coverage->unfinished, "unfinished"},
        {tally->verdicts[VERDICT_SKIPPED], "skipped"},
        {tally->verdicts[VERDICT_NOT_MOVED], "not moved"},
        {tally->verdicts[VERDICT_OLD_FAILS], "failed only on the old side"},
        {tally->verdicts[VERDICT_BOTH_FAIL], "failed on both sides"},
        {tally->unsettled, "compared but unsettled"},
    };
    buf_printf(out, "Compared %s of the %s %s", count_phrase(checks, (double)coverage->compared),
               requests_phrase(checks, coverage->entries),
               tally->is_shadow     ? "taken from live traffic"
               : coverage->is_known ? "in the input"
                                    : "in the results, from an input of unknown size");
    size_t bare = out->size;
    for (size_t at = 0; at < COUNT_OF(parts); at++)
        if (parts[at].count)
            buf_printf(out, "%s%s %s", out->size > bare ? ", " : " (",
                       count_phrase(checks, (double)parts[at].count), parts[at].words);
    buf_add_text(out, out->size > bare ? ")." : ".");
}

static bool is_short(const struct tally *tally, uint64_t compared, uint64_t unsettled,
                     uint64_t all) {
    return (double)compared - (double)unsettled + EPSILON <
           tally->scope.thresholds.min_coverage * (double)all;
}

static const char *advice_on_coverage(const struct tally *tally, const struct coverage *coverage) {
    if (!coverage->is_known)
        return "There is no " SCOPE_NAME " beside the results; the same compare command writes it.";
    if (tally->verdicts[VERDICT_OLD_FAILS])
        return "If the old model has been shut down, compare a file that serve --capture recorded "
               "while the model still answered, or name a server that still has the model with "
               "--old. Otherwise run again with --retry-failed.";
    if (tally->verdicts[VERDICT_BOTH_FAIL])
        return "Read the errors in the report, and run again with --retry-failed.";
    if (coverage->unfinished)
        return "The run is unfinished; the same command resumes it.";
    return tally->unsettled ? "More --samples may settle the unsettled requests."
                            : "To decide on the compared requests alone, lower --min-coverage.";
}

/* Returns the sentence that says how much was compared. */
static const char *check_coverage(struct decision *decision) {
    const struct tally *tally = decision->tally;
    const struct coverage *coverage = &decision->coverage;
    struct checks *checks = &decision->checks;
    struct check *check = check_add(checks, "coverage", "Coverage", CHECK_PASS);
    describe_coverage(decision, &check->finding);
    buf_printf(&check->detail, "--min-coverage asks for %s.",
               percent_phrase(checks, tally->scope.thresholds.min_coverage));
    if (is_short(tally, coverage->compared, tally->unsettled, coverage->entries) ||
        coverage->unfinished || !coverage->is_known || !coverage->compared)
        check->outcome = CHECK_DOUBT;
    VEC_EACH(each, &tally->groups) {
        const struct group *group = *each;
        uint64_t compared = count_compared(group->verdicts);
        if (check->outcome == CHECK_DOUBT ||
            !is_short(tally, compared, group->unsettled, group->requests))
            continue;
        check->outcome = CHECK_DOUBT;
        buf_printf(&check->finding, " For %s, only %s of %s were compared and settled.",
                   group->title, count_phrase(checks, (double)compared - (double)group->unsettled),
                   requests_phrase(checks, group->requests));
    }
    if (check->outcome == CHECK_DOUBT)
        buf_add_text(&check->advice, advice_on_coverage(tally, coverage));
    check->examples = &tally->left_out;
    return buf_text(&check->finding);
}

static void sort_checks(struct checks *checks) {
    for (size_t sorted = 1; sorted < checks->list.count; sorted++) {
        for (struct check *at = &checks->list.items[sorted];
             at > checks->list.items && at->outcome < at[-1].outcome; at--) {
            struct check earlier = at[-1];
            at[-1] = *at;
            *at = earlier;
        }
    }
}

static void state(struct decision *decision, const char *statement) {
    VEC_PUSH(&decision->statements, statement);
}

static void state_finding(struct decision *decision, struct check *check) {
    bool names_group = check->group && decision->tally->groups.count > 1;
    state(decision, names_group ? phrase(&decision->checks, "[%s] %s", check->group->title,
                                         buf_text(&check->finding))
                                : buf_text(&check->finding));
}

/* States the reason for the decision: the worst check or, if all is well, the scores. Coverage is
 * always stated separately. */
static void state_reason(struct decision *decision) {
    struct check *worst = decision->checks.list.items;
    if (decision->answer == ANSWER_NOTHING_COMPARED)
        state(decision, "No request was answered by both sides.");
    else if (decision->answer != ANSWER_SAFE && strcmp(worst->name, "coverage") == 0)
        state(decision, "Too few of the requests were compared.");
    else if (decision->answer != ANSWER_SAFE)
        state_finding(decision, worst);
    VEC_EACH(check, &decision->checks.list)
        if (decision->answer == ANSWER_SAFE && check->outcome == CHECK_PASS &&
            strcmp(check->name, "score") == 0)
            state_finding(decision, check);
    if (!decision->statements.count)
        state(decision, "The new replies differ from the old ones no more than the old ones differ "
                        "among themselves.");
}

static void state_models(struct decision *decision, const struct group *group) {
    struct checks *checks = &decision->checks;
    const char *others = group->has_other_models ? " and others" : "";
    state(decision,
          phrase(checks, "The old side is %s%s%s, and the new side is %s on Responses%s.",
                 group->models[SIDE_OLD], others,
                 !group->recorded
                     ? " on Chat Completions"
                     : phrase(checks, " (%s from the capture)",
                              group->recorded == group->requests
                                  ? "all replies"
                                  : phrase(checks, "%s replies",
                                           count_phrase(checks, (double)group->recorded))),
                 group->is_renamed ? group->models[SIDE_NEW] : "the same",
                 decision->tally->groups.count > 1
                     ? phrase(checks, ", for %s", requests_phrase(checks, group->requests))
                     : ""));
}

static void state_limits(struct decision *decision) {
    const struct thresholds *given = &decision->tally->scope.thresholds;
    const struct thresholds *usual = &DEFAULT_THRESHOLDS;
    struct buf text = {0};
    if (given->margin != usual->margin)
        buf_printf(&text, " --margin %g%%", 100 * given->margin);
    if (given->min_coverage != usual->min_coverage)
        buf_printf(&text, " --min-coverage %g%%", 100 * given->min_coverage);
    if (given->max_error_rise != usual->max_error_rise)
        buf_printf(&text, " --max-error-rise %g%%", 100 * given->max_error_rise);
    if (given->max_token_ratio != usual->max_token_ratio)
        buf_printf(&text, " --max-token-ratio %g", given->max_token_ratio);
    if (given->max_time_ratio != usual->max_time_ratio)
        buf_printf(&text, " --max-time-ratio %g", given->max_time_ratio);
    buf_add_text(&text, given->allows_chat ? " --allow-chat" : "");
    if (text.size)
        state(decision,
              phrase(&decision->checks, "The limits were changed with%s.", buf_text(&text)));
    buf_free(&text);
}

/* States how much of the traffic a change could affect and still have been missed. The figure is
 * for the smallest of the groups that are not decided by a confidence interval. */
static void state_blind_spot(struct decision *decision) {
    double fewest = INFINITY;
    VEC_EACH(group, &decision->tally->groups)
        if ((*group)->question == QUESTION_SAME || !(*group)->scores.requests)
            fewest = fmin(fewest, (double)count_compared((*group)->verdicts));
    if (isfinite(fewest))
        state(
            decision,
            phrase(&decision->checks,
                   "A run of this size can miss a steady change in up to %s of such traffic, or an "
                   "occasional fault in up to %s of replies.",
                   percent_phrase(&decision->checks, fmin(CHANGES_TO_FIND / fewest, 1)),
                   percent_phrase(&decision->checks, fmin(FAULTS_TO_FIND / fewest, 1))));
}

void decision_make(struct decision *decision, const struct tally *tally) {
    *decision = (struct decision){tally, .coverage = coverage_of(tally), .checks.tally = tally};
    struct checks *checks = &decision->checks;
    check_sources(checks);
    VEC_EACH(group, &tally->groups) {
        if (!count_compared((*group)->verdicts))
            continue;
        checks->group = *group;
        checks_add_scores(checks);
        check_requests(checks);
        checks_add_statistics(checks);
    }
    checks->group = NULL;
    check_moved(checks);
    const char *coverage = check_coverage(decision);
    sort_checks(checks);
    enum check_outcome worst = checks->list.items[0].outcome;
    decision->answer = worst == CHECK_FAIL            ? ANSWER_NOT_SAFE
                       : !decision->coverage.compared ? ANSWER_NOTHING_COMPARED
                       : worst == CHECK_DOUBT         ? ANSWER_LOOK_CLOSER
                                                      : ANSWER_SAFE;
    state_reason(decision);
    for (size_t at = 0; at < MIN(tally->groups.count, MAX_GROUPS_NAMED); at++)
        state_models(decision, tally->groups.items[at]);
    state(decision, coverage);
    state_limits(decision);
    if (decision->answer == ANSWER_SAFE)
        state_blind_spot(decision);
    decision->spending = phrase(checks, "These results took %s call%s and %s reported tokens.",
                                count_phrase(checks, (double)tally->calls), plural(tally->calls),
                                count_phrase(checks, (double)tally->tokens));
}

void decision_add_headline(const struct decision *decision, struct buf *out) {
    buf_printf(out, "%s:", answer_title(decision->answer));
    VEC_EACH(statement, &decision->statements)
        buf_printf(out, " %s", *statement);
}

void decision_free(struct decision *decision) {
    checks_free(&decision->checks);
    alloc_free(decision->statements.items);
}
