#include "migrate/compare/decision/checks.h"

#include <math.h>

enum { MAX_WORDS_NAMED = 8, MAX_NAME_LEN = 4 /* words or characters */, MIN_UNSURE_NAMES = 6 };

/* The chance of a false alarm that each family of tests may have. Within a family it is divided
 * among the tests that had enough events to raise one. */
static const double RATES_SIGNIFICANCE = 0.03;
static const double WORDS_SIGNIFICANCE = 0.005;
static const double DRIFT_SIGNIFICANCE = 0.002;
static const double MEASURES_SIGNIFICANCE = 0.01;
static const double MEANING_SIGNIFICANCE = 0.01;

/* In a long run even a trifle is significant, so a change must also be of this size. */
static const double MIN_RATE_CHANGE = 0.01;
static const double MIN_WORD_CHANGE = 0.02; /* of the requests */
static const double MIN_DRIFT = 0.01;
static const double MIN_DELAY_MS = 50;

/* A judge is no use past this share of trials in which it is unclear, or faults the old side. */
static const double MAX_USELESS_TRIALS = 0.25;

static const double MAX_UNKNOWN_LANGUAGE = 0.25; /* of the long answers */

static const double EPSILON = 1e-9;

struct check *check_add(struct decision *decision, const char *name, const char *label,
                        enum check_outcome outcome) {
    VEC_PUSH(&decision->checks, (struct check){name, label, .outcome = outcome});
    return VEC_LAST(&decision->checks);
}

void add_count(struct buf *out, uint64_t count) {
    if (count >= 1000)
        add_count(out, count / 1000);
    buf_printf(out, count >= 1000 ? ",%03u" : "%u", (unsigned)(count % 1000));
}

void add_percent(struct buf *out, double share) {
    if (share < 0.1)
        buf_printf(out, "%.2g%%", share * 100);
    else /* rounded down, so that only all of something is 100% */
        buf_printf(out, "%g%%", floor(share * 1000 + EPSILON) / 10);
}

static double share_of(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

static void add_p_value(struct buf *out, double p_value) {
    if (p_value < 1e-6)
        buf_add_text(out, " (p < 0.000001).");
    else
        buf_printf(out, " (p = %.2g).", p_value);
}

static double rate_p_value(const struct rate *rate, enum trait trait) {
    double rise = odds_p_value(&rate->odds, SIDE_NEW);
    return is_fault(trait) ? rise : fmin(2 * fmin(rise, odds_p_value(&rate->odds, SIDE_OLD)), 1);
}

static void check_rate(struct decision *decision, enum trait trait, size_t tests) {
    const struct tally *tally = decision->tally;
    const struct rate *rate = &tally->rates[trait];
    double shares[SIDE_COUNT];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        shares[side] =
            trait == TRAIT_ERROR
                ? share_of((double)tally->failed_attempts[side], (double)tally->attempts[side])
                : share_of((double)rate->having[side], (double)tally->replies[side]);
    double rise = shares[SIDE_NEW] - shares[SIDE_OLD];
    double limit = trait == TRAIT_ERROR ? tally->scope.thresholds.max_error_rise : MIN_RATE_CHANGE;
    double p_value = fmin(rate_p_value(rate, trait) * (double)tests, 1);
    bool fails =
        p_value <= RATES_SIGNIFICANCE && (is_fault(trait) ? rise : fabs(rise)) + EPSILON >= limit;
    struct check *check =
        check_add(decision, trait_name(trait), trait_label(trait), fails ? CHECK_FAIL : CHECK_PASS);
    add_percent(&check->text, shares[SIDE_NEW]);
    buf_printf(&check->text, " of new %s, against ", trait == TRAIT_ERROR ? "attempts" : "replies");
    add_percent(&check->text, shares[SIDE_OLD]);
    buf_add_text(&check->text, " of old ones");
    add_p_value(&check->text, p_value);
    if (fails && trait == TRAIT_ERROR)
        buf_add_text(&check->text, " --max-error-rise sets the limit.");
    check->examples = rate->examples[rise < 0 && !is_fault(trait) ? SIDE_OLD : SIDE_NEW];
}

static void check_rates(struct decision *decision) {
    size_t tests = 0;
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        tests += odds_least_p_value(&decision->tally->rates[trait].odds) <= RATES_SIGNIFICANCE;
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        check_rate(decision, trait, MAX(tests, 1));
}

/* In how many more requests the new side has the word than the old one. */
static double gain_of(const struct word_use *word) {
    return word->in_new - (double)word->in_old / 2;
}

static int by_change(const void *a, const void *b) {
    const struct word_use *left = *(const struct word_use *const *)a;
    const struct word_use *right = *(const struct word_use *const *)b;
    double order = fabs(gain_of(right)) - fabs(gain_of(left));
    return order != 0 ? (order > 0) - (order < 0) : strcmp(left->text, right->text);
}

typedef VEC(const struct word_use *) word_uses;

/* Frees the list. */
static void name_words(struct check *check, word_uses *words) {
    if (!words->items)
        return;
    qsort(words->items, words->count, sizeof(const struct word_use *), by_change);
    for (size_t at = 0; at < MIN(words->count, MAX_WORDS_NAMED); at++) {
        const struct word_use *word = words->items[at];
        buf_printf(&check->text, "%s\"%s\" (old ", at ? ", " : "", word->text);
        add_count(&check->text, (word->in_old + 1) / 2);
        buf_add_text(&check->text, ", new ");
        add_count(&check->text, word->in_new);
        buf_add_char(&check->text, ')');
        for (size_t example = 0; example < word->example_count; example++)
            examples_add(&check->examples, word->examples[example]);
    }
    buf_add_text(&check->text, words->count > MAX_WORDS_NAMED ? " and more." : ".");
    alloc_free(words->items);
}

static void check_words(struct decision *decision) {
    const struct vocabulary *vocabulary = &decision->tally->of_one_model;
    const struct word_use *end = vocabulary->words + VOCABULARY_SIZE;
    if (!vocabulary->requests)
        return;
    size_t tests = 0;
    for (const struct word_use *word = vocabulary->words; word < end; word++)
        tests += word->key && odds_least_p_value(&word->odds) <= WORDS_SIGNIFICANCE;
    word_uses found = {0};
    for (const struct word_use *word = vocabulary->words; word < end; word++) {
        double gain = gain_of(word);
        bool is_large = fabs(gain) >= MIN_WORD_CHANGE * (double)vocabulary->requests &&
                        fabs(gain) >= fmax(word->in_new, (double)word->in_old / 2) / 4;
        if (is_large && tests &&
            odds_p_value(&word->odds, gain > 0 ? SIDE_NEW : SIDE_OLD) * 2 * (double)tests <=
                WORDS_SIGNIFICANCE)
            VEC_PUSH(&found, word);
    }
    struct check *check =
        check_add(decision, "words", "Words", found.count ? CHECK_FAIL : CHECK_PASS);
    buf_add_text(&check->text, found.count
                                   ? "One side uses these in far more requests than the other: "
                                   : "No word belongs to one side.");
    name_words(check, &found);
}

/* How much of a sign of a lost name the word is, where MIN_UNSURE_NAMES is enough. The words of one
 * name are lost in the same requests. So is a subject's fixed wording, but that has more of them.
 */
static double weight_as_name(const struct vocabulary *vocabulary, const word_uses *lost,
                             const struct word_use *word) {
    size_t length = 0;
    bool is_sure = true;
    VEC_EACH(other, lost) {
        if ((*other)->examples[0].index != word->examples[0].index || (*other)->lost != word->lost)
            continue;
        length++;
        is_sure &= (*other)->is_capitalised || is_still_used(vocabulary, *other);
    }
    if (length <= word->is_unspaced || length > MAX_NAME_LEN)
        return 0;
    return is_sure ? MIN_UNSURE_NAMES : 1 / (double)length;
}

/* One name is enough if a capital, or its use elsewhere, shows it to be one. */
static void check_lost_names(struct decision *decision) {
    const struct vocabulary *vocabulary = &decision->tally->of_two_models;
    if (!vocabulary->requests)
        return;
    word_uses lost = {0};
    for (size_t at = 0; at < VOCABULARY_SIZE; at++)
        if (vocabulary->words[at].key && is_lost_name(vocabulary, &vocabulary->words[at]))
            VEC_PUSH(&lost, &vocabulary->words[at]);
    word_uses found = {0};
    double names = 0;
    VEC_EACH(word, &lost) {
        double weight = weight_as_name(vocabulary, &lost, *word);
        names += weight;
        if (weight > 0)
            VEC_PUSH(&found, *word);
    }
    alloc_free(lost.items);
    bool is_doubtful = names + EPSILON >= MIN_UNSURE_NAMES;
    struct check *check =
        check_add(decision, "names", "Lost names", is_doubtful ? CHECK_DOUBT : CHECK_PASS);
    buf_add_text(&check->text, is_doubtful ? "These may be names, or parts of names, and some "
                                             "requests get them from the old model only: "
                                           : "No word that may be a name is lost.");
    if (is_doubtful)
        name_words(check, &found);
    else
        alloc_free(found.items);
}

/* Between two models, negations and answers are known only from word lists. */
static void check_known_language(struct decision *decision) {
    const struct tally *tally = decision->tally;
    uint64_t unknown = tally->in_language[false];
    uint64_t all = unknown + tally->in_language[true];
    if (!all || tally->meaning.trials)
        return;
    bool is_doubtful = (double)unknown > MAX_UNKNOWN_LANGUAGE * (double)all;
    struct check *check = check_add(decision, "known-language", "Known language",
                                    is_doubtful ? CHECK_DOUBT : CHECK_PASS);
    add_percent(&check->text, share_of((double)unknown, (double)all));
    buf_add_text(&check->text,
                 " of the long answers are in no language whose negations are known.");
    buf_add_text(&check->text,
                 is_doubtful ? " Between two models, only --judge can compare those." : "");
}

static void check_drift(struct decision *decision) {
    const struct paired *drift = &decision->tally->drift;
    double old = share_of(drift->sums[SIDE_OLD], (double)drift->requests);
    double new = share_of(drift->sums[SIDE_NEW], (double)drift->requests);
    double p_value = paired_p_value(drift, SIDE_NEW);
    bool drifts = p_value <= DRIFT_SIGNIFICANCE && new - old >= MIN_DRIFT;
    struct check *check = check_add(decision, "drift", "Drift", drifts ? CHECK_DOUBT : CHECK_PASS);
    buf_printf(&check->text, "New replies are %.3f from old ones, which are %.3f from each other",
               new, old);
    add_p_value(&check->text, p_value);
}

static void check_measure(struct decision *decision, size_t which) {
    const struct measure *measure = &MEASURES[which];
    const struct paired *paired = &decision->tally->ratios[which];
    const struct thresholds *thresholds = &decision->tally->scope.thresholds;
    if (measure->limit == LIMIT_NONE || !paired->requests)
        return;
    double old = paired->sums[SIDE_OLD] / (double)paired->requests;
    double new = paired->sums[SIDE_NEW] / (double)paired->requests;
    bool is_time = measure->limit == LIMIT_TIME;
    double limit = is_time ? thresholds->max_time_ratio : thresholds->max_token_ratio;
    bool rises = new > limit *old && (!is_time || new - old >= MIN_DELAY_MS);
    bool falls = measure->limit == LIMIT_LENGTH && old > limit * new;
    double p_value = fmin(paired_p_value(paired, falls ? SIDE_OLD : SIDE_NEW) * MEASURE_COUNT, 1);
    /* Times and lengths scatter too much for a few requests to cast doubt. */
    enum check_outcome outcome = !rises && !falls                   ? CHECK_PASS
                                 : p_value <= MEASURES_SIGNIFICANCE ? CHECK_FAIL
                                 : measure->limit == LIMIT_TOKENS   ? CHECK_DOUBT
                                                                    : CHECK_PASS;
    struct check *check = check_add(decision, measure->name, measure->label, outcome);
    add_count(&check->text, (uint64_t)round(new));
    buf_add_text(&check->text, " on average for new replies, against ");
    add_count(&check->text, (uint64_t)round(old));
    buf_add_text(&check->text, " for old ones");
    add_p_value(&check->text, p_value);
    if (outcome != CHECK_PASS)
        buf_printf(&check->text, " --max-%s-ratio is %g.", is_time ? "time" : "token", limit);
}

static void check_meaning(struct decision *decision) {
    const struct meaning *meaning = &decision->tally->meaning;
    if (!decision->tally->scope.asks_judge && !meaning->trials)
        return;
    double p_value = odds_p_value(&meaning->odds, SIDE_NEW);
    double useless = (double)(meaning->unclear + meaning->differing[SIDE_OLD] + meaning->untried);
    bool fails = p_value <= MEANING_SIGNIFICANCE &&
                 (double)meaning->differing[SIDE_NEW] - (double)meaning->differing[SIDE_OLD] >=
                     MIN_RATE_CHANGE * (double)meaning->trials;
    bool is_useless = useless > MAX_USELESS_TRIALS * (double)(meaning->trials + meaning->untried);
    struct check *check = check_add(decision, "meaning", "Meaning",
                                    fails        ? CHECK_FAIL
                                    : is_useless ? CHECK_DOUBT
                                                 : CHECK_PASS);
    buf_add_text(&check->text, "Of ");
    add_count(&check->text, meaning->trials);
    buf_printf(&check->text, " request%s, the judge was unclear about ", plural(meaning->trials));
    add_count(&check->text, meaning->unclear);
    buf_add_text(&check->text, ", and found another meaning in ");
    add_count(&check->text, meaning->differing[SIDE_NEW]);
    buf_add_text(&check->text, " of the new answers, against ");
    add_count(&check->text, meaning->differing[SIDE_OLD]);
    buf_add_text(&check->text, " of the second old ones");
    add_p_value(&check->text, p_value);
    if (meaning->untried) {
        buf_add_text(&check->text, " It was not asked about ");
        add_count(&check->text, meaning->untried);
        buf_add_text(&check->text, " more, from a run without --judge.");
    }
    check->examples = meaning->examples;
}

void checks_add_statistics(struct decision *decision) {
    check_rates(decision);
    check_words(decision);
    check_lost_names(decision);
    check_known_language(decision);
    check_meaning(decision);
    for (size_t at = 0; at < MEASURE_COUNT; at++)
        check_measure(decision, at);
    check_drift(decision);
}
