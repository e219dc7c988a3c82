#include "migrate/compare/decision/scores.h"

#include <math.h>

/* The highest share of requests on which a judge may contradict itself. A judge that answers at
 * random does so half of the time, and would make any model look no worse. */
static const double MAX_INCONSISTENT = 1.0 / 3;

static const double MAX_REQUESTS_TO_SUGGEST = 1e6;

static enum check_outcome outcome_of(struct interval interval, double margin) {
    return interval.low > -margin ? CHECK_PASS : interval.high < 0 ? CHECK_FAIL : CHECK_DOUBT;
}

/* Whether the scores are so low on both sides that they probably measure the wrong thing, and would
 * make any two models look alike. That is so if both sides match the expected answer clearly less
 * than half of the time (two standard errors below half), or if the grader scores every reply 0. */
static bool mostly_misses(const struct group *group) {
    double count = (double)group->scores.requests;
    double best = fmax(group->scores.sums[SIDE_OLD], group->scores.sums[SIDE_NEW]);
    return group->source == SOURCE_EXPECTED ? best < count / 2 - sqrt(count) : best <= 0;
}

static const char *advice_on_size(struct checks *checks, double margin) {
    const double scored = (double)checks->group->scores.requests;
    double count = scored;
    while (count < MAX_REQUESTS_TO_SUGGEST &&
           outcome_of(group_interval(checks->group, count), margin) == CHECK_DOUBT)
        count = ceil(count * 1.1);
    if (count >= MAX_REQUESTS_TO_SUGGEST)
        return "More requests like these are unlikely to settle the question.";
    double more = fmax(count - scored, 1);
    double unit = pow(10, fmax(floor(log10(more)) - 1, 0));
    return phrase(checks,
                  "If further requests go as these did, about %s more would settle the question. "
                  "Append them to the input and run again, or widen --margin.",
                  count_phrase(checks, ceil(more / unit) * unit));
}

static const char *advice_on_doubt(struct checks *checks, double margin) {
    const struct group *group = checks->group;
    if (mostly_misses(group) && group->source == SOURCE_GRADER)
        return "Try the grader on a reply that you know to be right.";
    if (mostly_misses(group))
        return "Read some replies in the report. If the answer is only a part of each reply, pick "
               "it out with --answer REGEX. If the task is really that hard, or right answers vary "
               "in wording, use --grader COMMAND or --judge MODEL: their scores decide even when "
               "they are low. Neither side is called again.";
    if (share_of(group->free_text_misses, group->scores.requests) > margin / 2)
        return "Score the replies with --grader COMMAND or --judge MODEL, or pick out the answer "
               "with --answer REGEX.";
    return advice_on_size(checks, margin);
}

static void describe_score(struct checks *checks, struct check *check, struct interval interval,
                           double margin) {
    const struct group *group = checks->group;
    const char *relation =
        interval.low > 0 ? "is better than"
        : interval.low > -margin
            ? (interval.high < 0 ? "is only slightly worse than" : "is about as good as")
        : interval.high < 0 ? "is worse than"
                            : "is not yet shown to be as good as";
    const char *old = side_phrase(checks, SIDE_OLD);
    const char *new = side_phrase(checks, SIDE_NEW);
    if (mostly_misses(group))
        buf_printf(&check->finding, "%s, so the scores decide nothing",
                   group->source == SOURCE_EXPECTED
                       ? "Most replies of both sides miss the expected answer"
                       : "The grader scores every reply 0");
    else
        buf_printf(&check->finding, "By %s, %s %s %s",
                   group->source == SOURCE_EXPECTED
                       ? "the expected answers"
                       : phrase(checks, "the %s", source_name(group->source)),
                   new, relation, old);
    buf_printf(&check->finding, ": %s scores %.1f%%, against %.1f%%.",
               mostly_misses(group) ? new : "it", 100 * paired_mean(&group->scores, SIDE_NEW),
               100 * paired_mean(&group->scores, SIDE_OLD));
    buf_printf(&check->detail,
               "The difference is %+.1f points, with a 95%% interval from %+.1f to %+.1f; the "
               "margin is %g points. Of %s, %s got worse and %s better.",
               100 * interval.mean, 100 * interval.low, 100 * interval.high, 100 * margin,
               requests_phrase(checks, group->scores.requests),
               count_phrase(checks, (double)group->ahead[SIDE_OLD]),
               count_phrase(checks, (double)group->ahead[SIDE_NEW]));
    if (group->free_text_misses)
        buf_printf(&check->detail,
                   " For %s the expected answer is free text, and neither side matched it word for "
                   "word. Either reply could be the better one, so the interval is wider.",
                   requests_phrase(checks, group->free_text_misses));
    if (group->source == SOURCE_JUDGE)
        buf_add_text(&check->detail,
                     " The better answer scores 1, and in a tie each scores a half.");
}

/* With the same model on both sides, the other checks compare the replies directly. The score check
 * is then only a note, unless the new score is lower by clearly more than the margin. */
static void check_score(struct checks *checks) {
    const struct group *group = checks->group;
    double margin = checks->tally->scope.thresholds.margin;
    struct interval interval = group_interval(group, (double)group->scores.requests);
    enum check_outcome outcome = mostly_misses(group) ? CHECK_DOUBT : outcome_of(interval, margin);
    if (group->question == QUESTION_SAME)
        outcome = interval.high < -margin ? CHECK_FAIL : CHECK_NOTE;
    struct check *check = check_add(checks, "score", "Score", outcome);
    describe_score(checks, check, interval, margin);
    check->examples = &group->scores.examples[SIDE_OLD];
    if (outcome == CHECK_FAIL)
        buf_add_text(&check->advice,
                     "Read the requests that got worse. Try another model, a higher reasoning "
                     "effort or a new prompt, or accept the loss with --margin.");
    else if (outcome == CHECK_DOUBT)
        buf_add_text(&check->advice, advice_on_doubt(checks, margin));
}

static void check_judge(struct checks *checks) {
    const struct group *group = checks->group;
    double max_unclear = 1 - checks->tally->scope.thresholds.min_coverage;
    bool is_doubtful = share_of(group->unclear, group->requests) > max_unclear + EPSILON ||
                       share_of(group->inconsistent, group->judged) > MAX_INCONSISTENT ||
                       !group->scores.requests;
    struct check *check =
        check_add(checks, "judge", "Judge", is_doubtful ? CHECK_DOUBT : CHECK_PASS);
    buf_printf(&check->finding,
               "The judge %s: of %s, it gave no opinion on %s, and changed its mind on %s when the "
               "answers changed places.",
               is_doubtful ? "cannot be relied on" : "is steady",
               requests_phrase(checks, group->judged), count_phrase(checks, (double)group->unclear),
               count_phrase(checks, (double)group->inconsistent));
    buf_printf(&check->detail, "The limits are %s (from --min-coverage) and a third.",
               percent_phrase(checks, max_unclear));
    if (is_doubtful)
        buf_add_text(
            &check->advice,
            "Read the judge's replies in the report, and run again with a stronger --judge.");
    check->examples = &group->misjudged;
}

static void check_ungraded(struct checks *checks) {
    const struct group *group = checks->group;
    struct check *check = check_add(checks, "ungraded", "Ungraded answers", CHECK_DOUBT);
    buf_printf(
        &check->finding,
        "Nothing scored the answers to %s, so it is not known whether those from %s are as good.",
        requests_phrase(checks, group->ungraded), side_phrase(checks, SIDE_NEW));
    buf_add_text(
        &check->advice,
        checks->tally->is_shadow
            ? "Give results.jsonl to compare as its input, with --judge MODEL or --grader COMMAND."
            : "Run again with --judge MODEL or --grader COMMAND, or put expected answers in the "
              "input. The replies are kept, so neither side is called again.");
    check->examples = &group->ungraded_examples;
}

void checks_add_scores(struct checks *checks) {
    if (checks->group->judged)
        check_judge(checks);
    if (checks->group->scores.requests)
        check_score(checks);
    if (checks->group->ungraded)
        check_ungraded(checks);
}
