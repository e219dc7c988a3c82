#include "migrate/compare/decision/statistics.h"

#include <math.h>

enum { MAX_WORDS_NAMED = 8 };

/* The false-alarm probability allowed for each family of tests. Each is divided equally among the
 * groups, and then among those of the family's tests that have enough data to reach
 * significance. */
static const double RATES_SIGNIFICANCE = 0.03;
static const double WORDS_SIGNIFICANCE = 0.005;
static const double DRIFT_SIGNIFICANCE = 0.002;
static const double MEASURES_SIGNIFICANCE = 0.01;

/* In a long run even a tiny change is significant, so a change must also be at least this large. */
static const double MIN_RATE_CHANGE = 0.01;
static const double MIN_WORD_CHANGE = 0.02; /* a share of the requests */
static const double MIN_DRIFT = 0.01;
static const double MIN_DELAY_MS = 50;

static const char READ_EXAMPLES[] = "Read the examples in the report.";

static bool is_significant(const struct checks *checks, double p_value, size_t tests,
                           double level) {
    return p_value * (double)(tests * checks->tally->groups.count) <= level;
}

/* Whether a change in the trait gives only a note, and never a failure. With two models, that is so
 * for a change of style. If there are scores, it is also so for a change in tool calls or JSON. */
static bool only_informs(const struct group *group, enum trait trait) {
    return group->question == QUESTION_NO_WORSE && !is_fault(trait) &&
           (trait >= TRAIT_EMPHASIS || group->scores.requests);
}

static void check_rate(struct checks *checks, enum trait trait, size_t tests) {
    const struct group *group = checks->group;
    const struct rate *rate = &group->rates[trait];
    bool is_error = trait == TRAIT_ERROR;
    double shares[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        shares[side] = is_error ? share_of(group->failed_attempts[side], group->attempts[side])
                                : share_of(rate->having[side], group->replies[side]);
    enum side side = is_fault(trait) || shares[SIDE_NEW] > shares[SIDE_OLD] ? SIDE_NEW : SIDE_OLD;
    double limit = is_error ? checks->tally->scope.thresholds.max_error_rise : MIN_RATE_CHANGE;
    bool has_changed = shares[side] - shares[!side] + EPSILON >= limit &&
                       is_significant(checks, odds_p_value(&rate->odds, side),
                                      is_fault(trait) ? tests : 2 * tests, RATES_SIGNIFICANCE);
    bool informs = only_informs(group, trait);
    if (informs && !has_changed)
        return;
    struct check *check = check_add(checks, TRAITS[trait].name, TRAITS[trait].label,
                                    informs       ? CHECK_NOTE
                                    : has_changed ? CHECK_FAIL
                                                  : CHECK_PASS);
    buf_printf(&check->finding, "%s%s of the %s %s %s, against %s %s %s.",
               has_changed ? "" : "Within the limit: ", percent_phrase(checks, shares[SIDE_NEW]),
               is_error ? "calls to" : "replies from", side_phrase(checks, SIDE_NEW),
               TRAITS[trait].predicate, percent_phrase(checks, shares[SIDE_OLD]),
               is_error ? "to" : "from", side_phrase(checks, SIDE_OLD));
    if (!informs)
        buf_printf(&check->detail, "A %s of %g point%s fails, unless chance explains it.",
                   is_fault(trait) ? "rise" : "change", 100 * limit, limit == 0.01 ? "" : "s");
    if (check->outcome == CHECK_FAIL)
        buf_add_text(&check->advice,
                     is_error
                         ? "Read the errors in the report, or accept them with --max-error-rise."
                     : trait == TRAIT_TRUNCATED
                         ? "Raise the requests' token limit, or lower the reasoning effort."
                         : READ_EXAMPLES);
    check->examples = &rate->examples[side];
}

static void check_rates(struct checks *checks) {
    const struct group *group = checks->group;
    size_t tests = 0;
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        tests += !only_informs(group, trait) &&
                 odds_least_p_value(&group->rates[trait].odds) <= RATES_SIGNIFICANCE;
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        if (group->question == QUESTION_SAME || !is_oddity(trait))
            check_rate(checks, trait, MAX(tests, 1));
}

/* How many more requests have the word on the new side than on the old side. */
static double gain_of(const struct word_use *word) {
    return word->in_new - (double)word->in_old / 2;
}

static int by_change(const void *a, const void *b) {
    const struct word_use *left = a;
    const struct word_use *right = b;
    double order = fabs(gain_of(right)) - fabs(gain_of(left));
    return order != 0 ? (order > 0) - (order < 0) : strcmp(left->text, right->text);
}

static void name_words(struct checks *checks, struct check *check, struct word_use *words,
                       size_t count) {
    struct examples *examples = arena_alloc(&checks->arena, sizeof *examples);
    examples->count = 0;
    qsort(words, count, sizeof *words, by_change);
    for (const struct word_use *word = words; word < words + MIN(count, MAX_WORDS_NAMED); word++) {
        buf_printf(&check->detail, "%s\"%s\" (old %s, new %s)",
                   word > words ? ", " : "Requests with each word: ", word->text,
                   count_phrase(checks, word->in_old / 2.0), count_phrase(checks, word->in_new));
        for (size_t at = 0; at < word->example_count; at++)
            examples_add(examples, word->examples[at], fabs(gain_of(word)));
    }
    buf_add_text(&check->detail, count > MAX_WORDS_NAMED ? " and more." : ".");
    buf_add_text(&check->advice, READ_EXAMPLES);
    check->examples = examples;
}

static void check_words(struct checks *checks, const struct vocabulary *vocabulary) {
    const struct word_use *end = vocabulary->words + VOCABULARY_SIZE;
    size_t tests = 0;
    for (const struct word_use *word = vocabulary->words; word < end; word++)
        tests += word->key && odds_least_p_value(&word->odds) <= WORDS_SIGNIFICANCE;
    VEC(struct word_use) found = {0};
    for (const struct word_use *word = vocabulary->words; tests && word < end; word++) {
        double gain = gain_of(word);
        if (fabs(gain) >= MIN_WORD_CHANGE * (double)vocabulary->requests &&
            fabs(gain) >= fmax(word->in_new, (double)word->in_old / 2) / 4 &&
            is_significant(checks, odds_p_value(&word->odds, gain > 0 ? SIDE_NEW : SIDE_OLD),
                           2 * tests, WORDS_SIGNIFICANCE))
            VEC_PUSH(&found, *word);
    }
    struct check *check =
        check_add(checks, "words", "Words", found.count ? CHECK_FAIL : CHECK_PASS);
    buf_printf(&check->finding, "%s used by one side in far more requests than by the other.",
               found.count ? "Some words are" : "No word is");
    if (found.items)
        name_words(checks, check, found.items, found.count);
    alloc_free(found.items);
}

static void check_drift(struct checks *checks) {
    const struct paired *drift = &checks->group->drift;
    double old = paired_mean(drift, SIDE_OLD);
    double new = paired_mean(drift, SIDE_NEW);
    bool drifts = new - old >= MIN_DRIFT &&is_significant(checks, paired_p_value(drift, SIDE_NEW),
                                                          1, DRIFT_SIGNIFICANCE);
    struct check *check = check_add(checks, "drift", "Drift", drifts ? CHECK_DOUBT : CHECK_PASS);
    buf_printf(&check->finding,
               "%s: on average a new reply differs from an old one in %s of its content, and two "
               "old replies differ in %s.",
               drifts ? "The answers have shifted" : "Within the limit",
               percent_phrase(checks, new), percent_phrase(checks, old));
    buf_add_text(&check->detail,
                 "A gap of 1 point puts this check in doubt, unless chance explains the gap.");
    if (drifts)
        buf_add_text(&check->advice, "Read the examples in the report. More --samples may show "
                                     "which requests have changed.");
    check->examples = &drift->examples[SIDE_NEW];
}

static void check_measure(struct checks *checks, const struct measure *measure,
                          const struct paired *paired) {
    const struct thresholds *thresholds = &checks->tally->scope.thresholds;
    double old = paired_mean(paired, SIDE_OLD);
    double new = paired_mean(paired, SIDE_NEW);
    bool is_time = measure->limit == LIMIT_TIME;
    bool informs = measure->limit == LIMIT_LENGTH && checks->group->question == QUESTION_NO_WORSE;
    double limit = is_time ? thresholds->max_time_ratio : thresholds->max_token_ratio;
    enum side side = measure->limit == LIMIT_LENGTH && old > new ? SIDE_OLD : SIDE_NEW;
    bool exceeds =
        paired->sums[side] > limit * paired->sums[!side] && (!is_time || new - old >= MIN_DELAY_MS);
    if (informs && !exceeds)
        return;
    bool is_sure =
        is_significant(checks, paired_p_value(paired, side), MEASURE_COUNT, MEASURES_SIGNIFICANCE);
    /* An excess that chance could explain raises doubt only for tokens. Times and lengths vary too
     * much. */
    enum check_outcome outcome = informs                                     ? CHECK_NOTE
                                 : exceeds && is_sure                        ? CHECK_FAIL
                                 : exceeds && measure->limit == LIMIT_TOKENS ? CHECK_DOUBT
                                                                             : CHECK_PASS;
    struct check *check = check_add(checks, measure->name, measure->label, outcome);
    buf_printf(&check->finding, "%s average reply from %s takes %s %s, against %s from %s.",
               outcome == CHECK_PASS ? "Within the limit: the" : "The",
               side_phrase(checks, SIDE_NEW), count_phrase(checks, new), measure->unit,
               count_phrase(checks, old), side_phrase(checks, SIDE_OLD));
    if (!informs)
        buf_printf(&check->detail, "The limit is a factor of %g%s.%s", limit,
                   is_time ? " and 50 ms" : "",
                   exceeds && !is_sure ? " Chance may explain the difference." : "");
    if (outcome <= CHECK_DOUBT)
        buf_printf(&check->advice, "If that is acceptable, raise --max-%s-ratio.%s",
                   is_time ? "time" : "token",
                   measure->usage && !checks->tally->scope.prices
                       ? " --prices shows what the tokens cost."
                       : "");
    check->examples = &paired->examples[side];
}

static void note_cost(struct checks *checks) {
    const struct paired *costs = &checks->group->costs;
    struct check *check = check_add(checks, "cost", "Cost", CHECK_NOTE);
    double old = 1000 * paired_mean(costs, SIDE_OLD);
    double new = 1000 * paired_mean(costs, SIDE_NEW);
    int decimals = fmin(old, new) < 0.1 ? 4 : 2;
    if (!costs->requests) {
        buf_printf(
            &check->finding,
            "The cost is not known: --prices lacks %s or %s, or the replies report no usage.",
            checks->group->models[SIDE_OLD], checks->group->models[SIDE_NEW]);
        return;
    }
    buf_printf(&check->finding, "1,000 requests cost %.*f with %s, against %.*f with %s%s.",
               decimals, new, side_phrase(checks, SIDE_NEW), decimals, old,
               side_phrase(checks, SIDE_OLD),
               old > 0 ? phrase(checks, " (%+.0f%%)", 100 * (new / old - 1)) : "");
    buf_printf(&check->detail, "These costs use your prices and the token counts of %s.",
               requests_phrase(checks, costs->requests));
}

void checks_add_statistics(struct checks *checks) {
    const struct group *group = checks->group;
    if (checks->tally->scope.prices)
        note_cost(checks);
    check_rates(checks);
    if (group->vocabulary)
        check_words(checks, group->vocabulary);
    for (size_t at = 0; at < MEASURE_COUNT; at++)
        if (MEASURES[at].limit != LIMIT_NONE && group->ratios[at].requests)
            check_measure(checks, &MEASURES[at], &group->ratios[at]);
    if (group->drift.requests)
        check_drift(checks);
}
