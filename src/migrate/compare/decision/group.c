#include "migrate/compare/decision/group.h"

#include <math.h>

#include "migrate/compare/decision/prices.h"
#include "migrate/compare/reply.h"

const struct measure MEASURES[MEASURE_COUNT] = {
    {"prompt_tokens", "Prompt tokens", "prompt tokens", "prompt", 1, LIMIT_TOKENS},
    {"completion_tokens", "Completion tokens", "completion tokens", "completion", 1, LIMIT_TOKENS},
    {"cached_tokens", "Cached tokens", "cached tokens", "cached", 1, LIMIT_NONE},
    {"first_token_ms", "First token (ms)", "ms to its first token", NULL, 10, LIMIT_TIME},
    {"total_ms", "Total time (ms)", "ms", NULL, 10, LIMIT_TIME},
    {"length", "Length (words)", "words", NULL, 1, LIMIT_LENGTH},
};

/* A reply's figures are capped at this, so that sums stay finite. */
static const double MAX_FIGURE = 1e12;

double measure_of(const struct measure *measure, const struct profile *profile) {
    if (measure->limit == LIMIT_LENGTH)
        return (double)profile->length;
    const json *figure = measure->usage
                             ? json_get(json_get(profile->reply, "usage"), measure->usage)
                             : json_get(profile->reply, measure->name);
    return fmin(json_number(figure, -1), MAX_FIGURE);
}

/* Leaves the request out, and returns false, if either figure is negative. */
static bool paired_add(struct paired *paired, double old, double new, bool is_ratio,
                       struct example example) {
    if (old < 0 || new < 0)
        return false;
    double gap = is_ratio ? log1p(new) - log1p(old) : new - old;
    paired->requests++;
    paired->sums[SIDE_OLD] += old;
    paired->sums[SIDE_NEW] += new;
    paired->gaps += gap;
    paired->squared_gaps += gap * gap;
    if (gap != 0)
        examples_add(&paired->examples[gap > 0 ? SIDE_NEW : SIDE_OLD], example, fabs(gap));
    return true;
}

/* Between identical endpoints each request's gap has a mean of zero, so the sum of the gaps divided
 * by the root of the sum of their squares is approximately standard normal. Returns the one-sided
 * tail probability. */
double paired_p_value(const struct paired *paired, enum side side) {
    if (paired->squared_gaps <= 0)
        return 1;
    double lead = side == SIDE_NEW ? paired->gaps : -paired->gaps;
    return erfc(lead / sqrt(2 * paired->squared_gaps)) / 2;
}

/* Negative unless the member is a number from 0 to 1. */
static double fraction_in(const json *object, const char *key) {
    double fraction = json_number(json_get(object, key), -1);
    return fraction <= 1 ? fraction : -1;
}

static void add_scores(struct group *group, const struct first_round *round) {
    const json *grade = json_get(round->result, "grade");
    double old = fraction_in(grade, "old");
    double new = fraction_in(grade, "new");
    bool is_scored = paired_add(&group->scores, old, new, false, round->example);
    bool is_judged = !json_is_empty(json_get(round->result, side_name(JUDGE)));
    bool is_inconsistent = json_is_true(json_get(grade, "inconsistent"));

    group->source = MAX(group->source, source_of(round->result));
    group->judged += is_judged;
    group->unclear += is_judged && !is_scored;
    group->inconsistent += is_inconsistent;
    if (is_judged && (!is_scored || is_inconsistent))
        examples_add(&group->misjudged, round->example, !is_scored);
    if (!is_scored)
        return;
    group->free_text_misses += json_is_true(json_get(grade, "free_text"));
    differences_add(&group->score_differences, new - old);
    group->ahead[SIDE_OLD] += old > new;
    group->ahead[SIDE_NEW] += new > old;
}

/* Only each side's first reply counts, since later ones find the upstream's prompt cache warm. */
static void add_measures(struct group *group, const struct first_round *round, const char *prices) {
    const struct profile *old = round->replies[SIDE_OLD];
    const struct profile *new = round->replies[SIDE_NEW];
    for (size_t at = 0; at < MEASURE_COUNT; at++)
        paired_add(&group->ratios[at], measure_of(&MEASURES[at], old),
                   measure_of(&MEASURES[at], new), true, round->example);
    paired_add(&group->costs,
               prices_cost(slice_of(prices), round->models[SIDE_OLD], SIDE_OLD, old->reply),
               prices_cost(slice_of(prices), round->models[SIDE_NEW], SIDE_NEW, new->reply), false,
               round->example);
}

static unsigned count_reply(struct group *group, enum side side, const struct profile *profile,
                            unsigned traits) {
    uint64_t attempts = MAX(count_in(profile->reply, "attempts"), 1);
    group->replies[side]++;
    group->attempts[side] += attempts;
    group->failed_attempts[side] += attempts - profile->is_answer;
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        group->rates[trait].having[side] += traits >> trait & 1;
    return traits;
}

/* Adds a set of one new reply and one or two old ones; see odds.h. */
static void add_set(struct group *group, const struct profile *new, const struct profile *old,
                    size_t old_count, struct example example) {
    bool has_oddities = old_count == 2 && group->question == QUESTION_SAME;
    unsigned of_new = count_reply(
        group, SIDE_NEW, new, new->traits | (has_oddities ? oddities_of(new, old, old + 1) : 0));
    unsigned of_old[2] = {0};
    for (size_t at = 0; at < old_count; at++)
        of_old[at] = count_reply(group, SIDE_OLD, &old[at],
                                 old[at].traits |
                                     (has_oddities ? oddities_of(&old[at], &old[!at], new) : 0));
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
        struct rate *rate = &group->rates[trait];
        size_t in_new = of_new >> trait & 1;
        size_t in_old = (of_old[0] >> trait & 1) + (of_old[1] >> trait & 1);
        odds_add(&rate->odds, old_count + 1, in_old + in_new, in_new);
        if (in_old == (in_new ? 0 : old_count))
            examples_add(&rate->examples[in_new ? SIDE_NEW : SIDE_OLD], example,
                         prose_distance(new->text, old->text));
    }
}

static void add_replies(struct group *group, const struct first_round *round, const char *prices) {
    const struct profile *old = round->replies[SIDE_OLD];
    const struct profile *new = round->replies[SIDE_NEW];
    size_t spare = round->counts[SIDE_OLD] > round->counts[SIDE_NEW];
    for (size_t at = 0; at < MIN(round->counts[SIDE_OLD], round->counts[SIDE_NEW]); at++)
        add_set(group, &new[at], &old[at ? at + spare : 0], at ? 1 : 1 + spare, round->example);
    if (!old->is_answer || !new->is_answer)
        return;
    add_measures(group, round, prices);
    if (group->question != QUESTION_SAME || !old[1].is_answer)
        return;
    if (!group->vocabulary)
        group->vocabulary = NEW(struct vocabulary);
    vocabulary_add(group->vocabulary, (const struct prose *[]){old[0].text, old[1].text, new->text},
                   round->example);
}

/* Whether the request has prose from two models and no scores. Results before version 3 gave such a
 * request the verdict "noise" or "same". */
static bool lacks_source(const struct group *group, const struct first_round *round) {
    enum verdict verdict = verdict_of(round->result);
    return group->question == QUESTION_NO_WORSE && !source_of(round->result) &&
           (verdict == VERDICT_UNGRADED || ((verdict == VERDICT_NOISE || verdict == VERDICT_SAME) &&
                                            round->replies[SIDE_OLD]->has_prose));
}

void group_add(struct group *group, const struct first_round *round, const char *prices) {
    enum verdict verdict = verdict_of(round->result);
    group->requests++;
    group->verdicts[verdict]++;
    group->unsettled += json_is_true(json_get(round->result, "unsettled"));
    group->recorded += reply_is_recorded(round->replies[SIDE_OLD]->reply);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        group->has_other_models |= !slice_is(round->models[side], group->models[side]);
    if (verdict == VERDICT_NOT_MOVED)
        return;
    if (verdict <= VERDICT_DIFFERS)
        examples_add(&group->flagged, round->example, verdict == VERDICT_NEW_FAILS);
    if (lacks_source(group, round)) {
        group->ungraded++;
        examples_add(&group->ungraded_examples, round->example, 0);
    }
    /* An outage of the old side must not count as a win for the new side. */
    if (source_of(round->result) && is_compared(verdict))
        add_scores(group, round);
    const json *disagreement = json_get(round->result, "disagreement");
    paired_add(&group->drift, fraction_in(disagreement, "old_old"),
               fraction_in(disagreement, "new_old"), false, round->example);
    add_replies(group, round, prices);
}

struct interval group_interval(const struct group *group, double count) {
    struct interval interval = interval_of(&group->score_differences, count);
    double missed = (double)group->free_text_misses / (double)group->scores.requests;
    double unknown = (double)group->unclear / (double)(group->unclear + group->scores.requests);
    interval.low = (1 - unknown) * fmax(interval.low - missed, -1) - unknown;
    interval.high = (1 - unknown) * fmin(interval.high + missed, 1) + unknown;
    return interval;
}

uint64_t count_compared(const uint64_t verdicts[static VERDICT_COUNT]) {
    uint64_t count = 0;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        count += is_compared(verdict) ? verdicts[verdict] : 0;
    return count;
}
