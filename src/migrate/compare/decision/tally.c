#include "migrate/compare/decision/tally.h"

#include <math.h>

#include "base/utf8.h"
#include "migrate/compare/meaning.h"

const struct measure MEASURES[MEASURE_COUNT] = {
    {"prompt_tokens", "Prompt tokens", "prompt", 1, LIMIT_TOKENS},
    {"completion_tokens", "Completion tokens", "completion", 1, LIMIT_TOKENS},
    {"cached_tokens", "Cached tokens", "cached", 1, LIMIT_NONE},
    {"first_token_ms", "First token (ms)", NULL, 10, LIMIT_TIME},
    {"total_ms", "Total time (ms)", NULL, 10, LIMIT_TIME},
    {"length", "Length (words)", NULL, 1, LIMIT_LENGTH},
};

enum { MIN_LENGTH_TO_KNOW_LANGUAGE = 20 /* words */ };

/* No figure of a reply is believed past this, so that sums stay finite. */
static const double MAX_FIGURE = 1e12;

/* The replies of a result, as the run's checks need them. */
struct sampled {
    struct example example;
    bool has_two_models;
    size_t first_round; /* new replies; the old side has one more */
    size_t counts[SIDE_COUNT];
    struct profile replies[SIDE_COUNT][MAX_SIDE_REPLIES];
};

void examples_add(struct examples *examples, struct example example) {
    if (examples->count == MAX_EXAMPLES)
        return;
    for (size_t at = 0; at < examples->count; at++)
        if (examples->items[at].index == example.index)
            return;
    examples->items[examples->count++] = example;
}

static void histogram_add(struct histogram *histogram, double value) {
    size_t skipped = 0;
    while (round(value) >= EXACT_BELOW && skipped < BUCKETS) {
        value /= 10;
        skipped += BUCKETS_PER_DECADE;
    }
    histogram->buckets[(size_t)fmin((double)skipped + round(value), BUCKETS - 1)]++;
    histogram->count++;
}

double histogram_percentile(const struct histogram *histogram, unsigned percent) {
    uint64_t rank = (histogram->count * percent + 99) / 100;
    size_t at = 0;
    for (uint64_t seen = histogram->buckets[0]; seen < rank;)
        seen += histogram->buckets[++at];
    double scale = 1;
    for (; at >= EXACT_BELOW; at -= BUCKETS_PER_DECADE)
        scale *= 10;
    return (double)at * scale;
}

static void paired_add(struct paired *paired, double old, double new, double gap) {
    paired->requests++;
    paired->sums[SIDE_OLD] += old;
    paired->sums[SIDE_NEW] += new;
    paired->gaps += gap;
    paired->squared_gaps += gap * gap;
}

/* Between identical endpoints each request's gap has a mean of zero, so the sum of the gaps divided
 * by the root of the sum of their squares is close to a standard normal. This is its tail. */
double paired_p_value(const struct paired *paired, enum side side) {
    if (paired->squared_gaps <= 0)
        return 1;
    return erfc((side == SIDE_NEW ? paired->gaps : -paired->gaps) /
                sqrt(2 * paired->squared_gaps)) /
           2;
}

static void add_drift(struct tally *tally, const json *disagreement) {
    double old_old = json_number(json_get(disagreement, "old_old"), -1);
    double new_old = json_number(json_get(disagreement, "new_old"), -1);
    if (fmin(old_old, new_old) >= 0 && fmax(old_old, new_old) <= 1)
        paired_add(&tally->drift, old_old, new_old, new_old - old_old);
}

/* Negative if the reply has none. */
static double figure_of(const struct measure *measure, const struct profile *profile) {
    if (measure->limit == LIMIT_LENGTH)
        return (double)profile->length;
    const json *figure = measure->usage
                             ? json_get(json_get(profile->reply, "usage"), measure->usage)
                             : json_get(profile->reply, measure->name);
    return fmin(json_number(figure, -1), MAX_FIGURE);
}

/* Only each side's first reply counts. Later ones would give more weight to requests that were
 * sampled again, and would find the upstream's prompt cache warm. */
static void add_measures(struct tally *tally, const struct sampled *sampled) {
    for (size_t at = 0; at < MEASURE_COUNT; at++) {
        double values[SIDE_COUNT];
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            values[side] = figure_of(&MEASURES[at], &sampled->replies[side][0]);
            if (values[side] >= 0)
                histogram_add(&tally->histograms[at][side], values[side] * MEASURES[at].scale);
        }
        if (values[SIDE_OLD] >= 0 && values[SIDE_NEW] >= 0)
            paired_add(&tally->ratios[at], values[SIDE_OLD], values[SIDE_NEW],
                       log1p(values[SIDE_NEW]) - log1p(values[SIDE_OLD]));
    }
}

static uint64_t count_in(const json *object, const char *key) {
    int64_t count = json_int(json_get(object, key), 0);
    return count > 0 ? (uint64_t)count : 0;
}

/* A reply of the first group is set against the other two, and any later one against the old two.
 */
static unsigned traits_at(const struct sampled *sampled, enum side side, size_t at) {
    const struct profile *old = sampled->replies[SIDE_OLD];
    const struct profile *new = sampled->replies[SIDE_NEW];
    const struct profile *reply = &sampled->replies[side][at];
    return traits_of(reply, reply == &old[0] ? new : &old[0], reply == &old[1] ? new : &old[1],
                     sampled->has_two_models);
}

static void count_first_round(struct tally *tally, enum side side, const struct profile *profile,
                              unsigned traits) {
    uint64_t attempts = MAX(count_in(profile->reply, "attempts"), 1);
    tally->replies[side]++;
    tally->attempts[side] += attempts;
    tally->failed_attempts[side] += attempts - profile->is_answer;
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        tally->rates[trait].having[side] += traits >> trait & 1;
}

/* Adds a group of one new reply, and the old ones from `first_old` up to `end_old`. */
static void add_group(struct tally *tally, const struct sampled *sampled, size_t new,
                      size_t first_old, size_t end_old) {
    bool is_first_round = new < sampled->first_round;
    size_t old_count = end_old - first_old;
    unsigned of_new = traits_at(sampled, SIDE_NEW, new);
    unsigned of_old[2] = {0};
    for (size_t at = 0; at < old_count; at++) {
        of_old[at] = traits_at(sampled, SIDE_OLD, first_old + at);
        if (is_first_round)
            count_first_round(tally, SIDE_OLD, &sampled->replies[SIDE_OLD][first_old + at],
                              of_old[at]);
    }
    if (is_first_round)
        count_first_round(tally, SIDE_NEW, &sampled->replies[SIDE_NEW][new], of_new);
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
        struct rate *rate = &tally->rates[trait];
        size_t in_new = of_new >> trait & 1;
        size_t in_old = (of_old[0] >> trait & 1) + (of_old[1] >> trait & 1);
        odds_add(&rate->odds, old_count + 1, in_old + in_new, in_new);
        if (!in_old != !in_new)
            examples_add(&rate->examples[in_new ? SIDE_NEW : SIDE_OLD], sampled->example);
    }
}

/* Later rounds add as many replies to either side, whatever they turn out to be, so those are fair
 * pairs too. The exception is the new reply that first evens the counts. */
static void add_rates(struct tally *tally, const struct sampled *sampled) {
    add_group(tally, sampled, 0, 0, 2);
    for (size_t new = 1; new < sampled->counts[SIDE_NEW]; new ++) {
        size_t old = new + (new < sampled->first_round);
        if (new != sampled->first_round && old < sampled->counts[SIDE_OLD])
            add_group(tally, sampled, new, old, old + 1);
    }
}

/* Results of version 1 do not name the models. */
static bool has_two_models(struct arena *arena, const json *result) {
    const json *models = json_get(result, "models");
    const json *old =
        models ? json_get(models, "old") : json_get(json_get(result, "request"), "model");
    const json *new =
        models ? json_get(models, "new") : json_get(json_get(result, "translated"), "model");
    return new && !slice_equal(json_text(arena, old), json_text(arena, new));
}

static void add_replies(struct tally *tally, const json *result, struct example example) {
    struct arena arena = {0};
    struct sampled sampled = {example, has_two_models(&arena, result),
                              .first_round = MAX(count_in(result, "samples"), 1)};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        JSON_EACH(reply, json_get(result, side_name(side)))
            if (sampled.counts[side] < MAX_SIDE_REPLIES)
                sampled.replies[side][sampled.counts[side]++] =
                    profile_of(&arena, json_get(result, "request"), reply);
    const struct profile *const replies[SIDE_COUNT] = {sampled.replies[SIDE_OLD],
                                                       sampled.replies[SIDE_NEW]};
    bool is_answered = replies[SIDE_OLD][0].is_answer && replies[SIDE_NEW][0].is_answer;
    tally->with_two_models += sampled.has_two_models;
    if (is_answered && sampled.has_two_models && verdict_of(result) == VERDICT_NOISE &&
        replies[SIDE_OLD][0].text->length >= MIN_LENGTH_TO_KNOW_LANGUAGE)
        tally->in_language[replies[SIDE_OLD][0].text->has_known_language ||
                           replies[SIDE_NEW][0].text->has_known_language]++;
    if (sampled.counts[SIDE_OLD] >= 2 && sampled.counts[SIDE_NEW])
        add_rates(tally, &sampled);
    if (is_answered)
        add_measures(tally, &sampled);
    if (is_answered && replies[SIDE_OLD][1].is_answer)
        vocabulary_add(sampled.has_two_models ? &tally->of_two_models : &tally->of_one_model,
                       replies, sampled.counts, example);
    arena_free(&arena);
}

static void add_meaning(struct meaning *meaning, const json *result, struct example example) {
    const json *replies[QUESTIONS_PER_TRIAL] = {json_first(json_get(result, side_name(JUDGE)))};
    for (size_t at = 1; at < QUESTIONS_PER_TRIAL; at++)
        replies[at] = json_next(replies[at - 1]);
    if (!replies[0]) {
        meaning->untried += verdict_of(result) == VERDICT_NOISE;
        return;
    }
    struct trial trial = meaning_read_trial(replies);
    meaning->trials++;
    meaning->unclear += !trial.is_clear;
    meaning->differing[SIDE_OLD] += trial.old_differs;
    meaning->differing[SIDE_NEW] += trial.new_differs;
    odds_add(&meaning->odds, 2, (size_t)trial.old_differs + trial.new_differs, trial.new_differs);
    if (trial.new_differs && !trial.old_differs)
        examples_add(&meaning->examples, example);
}

/* Keeps the cause with the fields behind it, as in "untranslatable (logit_bias)". */
static void add_chat_reason(struct tally *tally, const json *difference) {
    struct buf reason = {0};
    buf_add(&reason, json_escaped(json_get(difference, "path")));
    size_t bare = reason.size;
    for (struct slice changed = json_escaped(json_get(difference, "new")); changed.size;) {
        struct slice field = slice_trim(slice_take_until(&changed, ','));
        if (slice_take_suffix(&field, "=chat") && !slice_is(field, "route"))
            buf_printf(&reason, "%s%.*s", reason.size > bare ? ", " : " (", SLICE_ARGS(field));
    }
    buf_add_text(&reason, reason.size > bare ? ")" : "");
    struct slice kept = utf8_head(buf_slice(&reason), sizeof tally->chat_reasons[0] - 1);
    bool is_new = kept.size && tally->chat_reason_count < MAX_CHAT_REASONS;
    for (size_t at = 0; at < tally->chat_reason_count; at++)
        is_new &= !slice_is(kept, tally->chat_reasons[at]);
    if (is_new)
        memcpy(tally->chat_reasons[tally->chat_reason_count++], kept.data, kept.size);
    buf_free(&reason);
}

static void add_spending(struct tally *tally, const json *replies) {
    JSON_EACH(reply, replies) {
        const json *usage = json_get(reply, "usage");
        tally->calls += count_in(reply, "attempts");
        tally->tokens += count_in(usage, "prompt") + count_in(usage, "completion");
    }
}

bool tally_add(struct tally *tally, const json *result) {
    enum verdict verdict = verdict_of(result);
    if (verdict == VERDICT_COUNT)
        return false;
    struct example example = {(uint32_t)count_in(result, "index"),
                              (uint32_t)count_in(result, "line")};
    bool is_unsettled = json_is_true(json_get(result, "unsettled"));
    tally->is_shadow =
        (tally->is_shadow || !tally->requests) && json_is(json_get(result, "source"), "shadow");
    tally->requests++;
    tally->verdicts[verdict]++;
    tally->unsettled += is_unsettled;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        tally->causes[verdict][cause] += json_is(json_get(result, "cause"), cause_name(cause));
    for (size_t party = 0; party < PARTY_COUNT; party++)
        add_spending(tally, json_get(result, side_name(party)));
    if (verdict == VERDICT_NOT_MOVED) {
        examples_add(&tally->not_moved, example);
        add_chat_reason(tally, json_first(json_get(result, "differences")));
        return true;
    }
    if (verdict <= VERDICT_DIFFERS)
        examples_add(&tally->flagged, example);
    else if (is_unsettled || (verdict != VERDICT_NOISE && verdict != VERDICT_SAME))
        examples_add(&tally->left_out, example);
    add_drift(tally, json_get(result, "disagreement"));
    add_replies(tally, result, example);
    add_meaning(&tally->meaning, result, example);
    return true;
}

uint64_t tally_flagged(const struct tally *tally) {
    return tally->verdicts[VERDICT_NEW_FAILS] + tally->verdicts[VERDICT_DIFFERS];
}

uint64_t tally_compared(const struct tally *tally) {
    return tally_flagged(tally) + tally->verdicts[VERDICT_NOISE] + tally->verdicts[VERDICT_SAME];
}
