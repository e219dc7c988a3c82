#include "migrate/compare/assess.h"

#include <math.h>

#include "migrate/compare/differences.h"
#include "migrate/compare/reply.h"
#include "json/write.h"

/* After round r (r > 0), each side has `first_round` + ROUNDS[r] replies. */
static const size_t ROUNDS[] = {0, 1, 2, 4, 6, 8, 11, 14};

enum {
    LAST_ROUND = COUNT_OF(ROUNDS) - 1,
    /* The fewest replies per side that can confirm a difference. By chance, 7 old and 7 new replies
     * separate perfectly only 2 times in 3,432. */
    MIN_TO_CONFIRM = 7,
    MIN_TO_FAIL = 3,
    MIN_TO_BE_FLAKY = 4, /* troubled replies, since one short outage may hit several in a row */
};

_Static_assert(MAX_FIRST_ROUND + 14 <= MAX_SIDE_REPLIES, "the last round must fit");

/* Each request's significance level is RUN_SIGNIFICANCE / requests, clamped between
 * MIN_SIGNIFICANCE and MAX_SIGNIFICANCE. With 15 replies per side and a correction for many
 * features, a level below MIN_SIGNIFICANCE could not be reached. */
static const double RUN_SIGNIFICANCE = 0.01;
static const double MAX_SIGNIFICANCE = 1e-3;
static const double MIN_SIGNIFICANCE = 1e-6;
static const double MAX_P_VALUE_TO_BE_UNSETTLED = 0.01;

/* Every endpoint is assumed to fail on at least MIN_TROUBLE_RATE of its calls. trouble_rate() adds
 * 1 / (replies + ASSUMED_REPLIES) as a safety margin, which shrinks as the run goes on. */
static const double MIN_TROUBLE_RATE = 0.01;
static const double ASSUMED_REPLIES = 30;

/* These thresholds only decide whether to pay for more calls, so they cannot cause a false
 * alarm. */
static const double SUSPECT_EXCESS = 0.3;
static const double SUSPECT_GAP = 0.7;
static const double SUSPECT_TROUBLE_RATE = 0.25;
static const double MAX_P_VALUE_TO_CONTINUE = 0.25;

struct assess_state {
    struct assessor *assessor;
    const struct samples *samples;
    struct assessment *assessment;
    double significance;
    bool is_single_round; /* scores decide, or the old side has only its recorded reply */
    size_t counts[SIDE_COUNT];
    size_t failures[SIDE_COUNT]; /* includes replies that fell back to the Chat endpoint */
    size_t troubled[SIDE_COUNT]; /* replies for which reply_is_troubled() holds */
    const json *last_resort;     /* a new-side reply that fell back to the Chat endpoint */
    const json *trouble;         /* a troubled new-side reply */
    struct diff diff;
    enum cause cause; /* CAUSE_COUNT if the verdict comes from the diff */
    bool unsettled;
};

static double significance_for(size_t requests) {
    return fmin(fmax(RUN_SIGNIFICANCE / (double)MAX(requests, 1), MIN_SIGNIFICANCE),
                MAX_SIGNIFICANCE);
}

static size_t round_size(size_t first_round, size_t round, enum side side) {
    return first_round + (round ? ROUNDS[MIN(round, LAST_ROUND)] : side == SIDE_OLD);
}

size_t assess_max_replies(size_t first_round) {
    return 2 * round_size(first_round, LAST_ROUND, SIDE_OLD);
}

/* Sets `wanted` to the size of the round, and returns whether either side has fewer replies. */
static bool lacks_replies(const struct assess_state *state, size_t round) {
    bool lacks = false;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        size_t size = round_size(state->assessor->first_round, round,
                                 state->is_single_round ? SIDE_NEW : side);
        if (side == SIDE_OLD && samples_are_recorded(state->samples))
            size = 1;
        state->assessment->wanted[side] = MAX(size, state->counts[side]);
        lacks |= size > state->counts[side];
    }
    return lacks;
}

static size_t current_round(const struct assess_state *state) {
    size_t round = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        while (round < LAST_ROUND &&
               state->counts[side] > round_size(state->assessor->first_round, round, side))
            round++;
    return round;
}

static void count_replies(struct assess_state *state) {
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        state->counts[side] = state->samples->of[side].count;
        VEC_EACH(reply, &state->samples->of[side]) {
            state->failures[side] += !reply_is_ok(*reply) || reply_took_chat(*reply);
            state->troubled[side] += reply_is_troubled(*reply);
            if (reply_took_chat(*reply) && !state->last_resort)
                state->last_resort = *reply;
            if (side == SIDE_NEW && reply_is_troubled(*reply) &&
                (!state->trouble || !reply_is_ok(*reply)))
                state->trouble = *reply;
        }
    }
}

static void learn_from_first_round(struct assess_state *state) {
    struct baseline *baseline = &state->assessor->baseline;
    baseline_meet(baseline, &state->diff, &state->assessment->suspects);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        baseline->replies[side] += state->counts[side];
        baseline->troubled[side] += state->troubled[side];
    }
    state->assessment->has_first_round = true;
}

/* How often the run's other requests fail or need a retry on this side, erring on the high side. */
static double trouble_rate(const struct assess_state *state, enum side side) {
    const struct baseline *baseline = &state->assessor->baseline;
    uint64_t own = MIN(baseline->troubled[side], state->troubled[side] ? 1 : 0);
    double replies = (double)baseline->replies[side];
    double others = (double)(baseline->troubled[side] - own);
    return fmin(MIN_TROUBLE_RATE + (others + sqrt(others)) / replies +
                    1 / (replies + ASSUMED_REPLIES),
                0.5);
}

static bool always_fails(const struct assess_state *state, enum side side) {
    return state->failures[side] == state->counts[side];
}

static enum verdict blame_new_side(struct assess_state *state) {
    state->cause = state->last_resort ? CAUSE_ROUTE : CAUSE_STATUS;
    return state->last_resort ? VERDICT_NOT_MOVED : VERDICT_NEW_FAILS;
}

/* The verdict when the new side has failed every time so far, and the old side never. Returns
 * VERDICT_COUNT if more replies are needed to rule out chance. */
static enum verdict verdict_on_failures(struct assess_state *state) {
    double needed = ceil(log(state->significance) / log(trouble_rate(state, SIDE_OLD)));
    size_t most = round_size(state->assessor->first_round, LAST_ROUND, SIDE_NEW);
    state->assessment->wanted[SIDE_NEW] = MIN(MAX((size_t)needed, MIN_TO_FAIL), most);
    return state->counts[SIDE_NEW] < state->assessment->wanted[SIDE_NEW] ? VERDICT_COUNT
                                                                         : blame_new_side(state);
}

/* The probability of this many troubled replies on the new side, if this request is like the run's
 * others (a binomial tail). Returns 1 unless the trouble is frequent, and on the new side only. */
static double chance_of_trouble(const struct assess_state *state) {
    size_t replies = state->counts[SIDE_NEW];
    size_t troubled = state->troubled[SIDE_NEW];
    if (state->troubled[SIDE_OLD] || (double)troubled < SUSPECT_TROUBLE_RATE * (double)replies)
        return 1;
    double rate = fmax(trouble_rate(state, SIDE_OLD), trouble_rate(state, SIDE_NEW));
    double tail = 0;
    double chance = pow(1 - rate, (double)replies);
    for (size_t count = 0; count <= replies; count++) {
        tail += count >= troubled ? chance : 0;
        chance *= (double)(replies - count) / (double)(count + 1) * rate / (1 - rate);
    }
    return tail;
}

/* Whether the sides look different enough in this feature to be worth more replies. */
static bool is_suspect_feature(const struct diff *diff, const struct varied *feature) {
    size_t new_count = diff->replies[SIDE_NEW];
    struct mean_distances means = diff_means(diff, feature, diff->replies[SIDE_OLD], new_count);
    if (means.old_old <= 0 && !feature->any->is_prose)
        return means.new_old > 0; /* the old replies all agree, and a new one does not */
    if (new_count == 1 && means.new_old >= 1)
        return true; /* the new reply is nothing like either old reply */
    /* Is the distance between the sides well above the distance within each side? The excess must
     * be a set share of the largest possible excess, 1 - within. If the feature is not also tested
     * term by term, the same share of `new_old` is enough. */
    double within = (means.old_old + means.new_new) / 2;
    bool has_terms = feature->any->is_prose && within > 0;
    return means.new_old - within >
           SUSPECT_EXCESS * fmin(has_terms ? 1 : means.new_old, 1 - within);
}

/* Whether a term is worth more replies. It must be far more common on one side, and be either a
 * name or number that the new side lacks, or one of the first round's suspects. */
static bool is_suspect_term(const struct assess_state *state, const struct varied_term *term) {
    double gap = split_gap(&term->split, state->diff.replies);
    return fabs(gap) >= SUSPECT_GAP && ((gap < 0 && term->term->kind >= TERM_NAME) ||
                                        suspects_find(&state->assessment->suspects, term));
}

static bool has_suspect(const struct assess_state *state) {
    VEC_EACH(feature, &state->diff.features)
        if (is_suspect_feature(&state->diff, feature))
            return true;
    VEC_EACH(term, &state->diff.terms)
        if (is_suspect_term(state, term))
            return true;
    return false;
}

static bool has_confirmed(struct assess_state *state) {
    bool confirmed = false;
    VEC_EACH(feature, &state->diff.features) {
        confirmed |= feature->confirmed;
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const struct varied_term *term = feature->evidence[side];
            const struct suspect *suspect =
                term ? suspects_find(&state->assessment->suspects, term) : NULL;
            if (suspect)
                baseline_confirm(&state->assessor->baseline, suspect);
        }
    }
    return confirmed;
}

/* Returns VERDICT_COUNT (no verdict) if another round is needed. */
static enum verdict verdict_on_differences(struct assess_state *state, bool is_last_round) {
    double trouble = chance_of_trouble(state);
    if (state->troubled[SIDE_NEW] >= MIN_TO_BE_FLAKY && trouble <= state->significance)
        return blame_new_side(state);
    double p_value = 0;
    if (state->counts[SIDE_NEW] >= MIN_TO_CONFIRM)
        p_value = diff_test(&state->diff, state->significance);
    if (has_confirmed(state))
        return always_fails(state, SIDE_NEW) ? blame_new_side(state) : VERDICT_DIFFERS;
    p_value = fmin(has_suspect(state) ? p_value : 1, trouble);
    if (p_value <= MAX_P_VALUE_TO_CONTINUE && !is_last_round)
        return VERDICT_COUNT;
    state->unsettled = p_value <= MAX_P_VALUE_TO_BE_UNSETTLED;
    if (state->samples->has_two_models && state->diff.has_prose)
        return VERDICT_UNGRADED;
    return state->diff.features.count || state->unsettled ? VERDICT_NOISE : VERDICT_SAME;
}

static enum verdict verdict_on_single_round(const struct assess_state *state) {
    bool has_unscored_prose =
        state->samples->has_two_models && state->diff.has_prose && !state->samples->is_graded;
    return state->diff.features.count || has_unscored_prose ? VERDICT_UNGRADED : VERDICT_SAME;
}

/* If more replies are needed, sets `wanted` and returns VERDICT_COUNT (no verdict). */
static enum verdict find_verdict(struct assess_state *state) {
    if (always_fails(state, SIDE_OLD)) {
        state->cause = CAUSE_STATUS;
        return always_fails(state, SIDE_NEW) && !state->last_resort ? VERDICT_BOTH_FAIL
                                                                    : VERDICT_OLD_FAILS;
    }
    if (always_fails(state, SIDE_NEW) && !state->failures[SIDE_OLD])
        return verdict_on_failures(state);
    if (state->is_single_round)
        return state->last_resort ? blame_new_side(state) : verdict_on_single_round(state);
    size_t round = current_round(state);
    if (lacks_replies(state, round))
        return VERDICT_COUNT;
    enum verdict verdict = verdict_on_differences(state, round == LAST_ROUND);
    if (verdict == VERDICT_COUNT)
        lacks_replies(state, round + 1);
    return verdict;
}

/* Writes the mean distances between replies, from the first round only. Later rounds happen only
 * after a disagreement, so they would bias the figures. */
static void put_disagreement(const struct assess_state *state, struct buf *out) {
    size_t first_round = state->assessor->first_round;
    struct mean_distances sum = {0};
    size_t varied = 0;
    VEC_EACH(feature, &state->diff.features) {
        struct mean_distances means =
            diff_means(&state->diff, feature, first_round + 1, first_round);
        sum.old_old += means.old_old;
        sum.new_old += means.new_old;
        varied += means.new_old > 0;
    }
    double count = (double)MAX(varied, 1);
    json_put_key(out, "disagreement");
    buf_printf(out, "{\"old_old\":%.6g,\"new_old\":%.6g}", sum.old_old / count,
               sum.new_old / count);
}

/* Writes the difference for a verdict whose cause is the route or the status, and not a feature of
 * the diff. */
static void put_cause(struct assess_state *state, struct buf *out) {
    struct arena *arena = &state->diff.arena;
    struct slice values[SIDE_COUNT] = {0};
    struct slice path = S("");
    struct buf text = {0};
    if (state->cause == CAUSE_ROUTE) {
        path = json_text(arena, json_get(state->last_resort, "chat_cause"));
        values[SIDE_NEW] = json_text(arena, json_get(state->last_resort, "changes"));
    } else {
        struct slice why = json_text(arena, json_get(json_get(state->trouble, "error"), "message"));
        buf_printf(&text, "%zu of %zu replies failed or had to be retried%s%.*s",
                   state->troubled[SIDE_NEW], state->counts[SIDE_NEW], why.size ? ": " : "",
                   SLICE_ARGS(why));
        values[SIDE_OLD] = S("ok");
        values[SIDE_NEW] = buf_slice(&text);
    }
    difference_put(out, state->cause, path, values);
    buf_free(&text);
}

static void put_details(struct assess_state *state, enum verdict verdict, struct buf *out) {
    bool has_failed_side = always_fails(state, SIDE_OLD) || always_fails(state, SIDE_NEW);
    json_open_array(out, "differences");
    enum cause cause = state->cause;
    if (cause == CAUSE_COUNT) {
        cause = differences_put(&state->diff, out);
    } else if (cause != CAUSE_STATUS || !has_failed_side) {
        put_cause(state, out);
    } else if (state->diff.features.count) {
        state->diff.features.items[0].confirmed = true; /* the first feature is the status */
        differences_put(&state->diff, out);
    }
    json_close_array(out);
    json_put_text(out, "cause", cause < CAUSE_COUNT ? cause_name(cause) : NULL);
    json_put_bool(out, "unsettled", state->unsettled && verdict == VERDICT_NOISE);
    if (state->cause == CAUSE_STATUS || state->cause == CAUSE_ROUTE || state->is_single_round)
        json_put_text(out, "disagreement", NULL);
    else
        put_disagreement(state, out);
}

bool assess(struct assessor *assessor, const json *request, const struct samples *samples,
            struct assessment *assessment) {
    size_t requests = MAX(assessor->requests, assessor->baseline.requests);
    struct assess_state state = {assessor, samples, assessment, significance_for(requests),
                                 .cause = CAUSE_COUNT};
    state.is_single_round =
        samples_are_recorded(samples) || (samples->has_two_models && samples->is_graded);
    count_replies(&state);
    if (lacks_replies(&state, 0))
        return false;
    diff_find(&state.diff, request, samples);
    if (!assessment->has_first_round)
        learn_from_first_round(&state);
    assessment->verdict = find_verdict(&state);
    if (assessment->verdict != VERDICT_COUNT)
        put_details(&state, assessment->verdict, &assessment->details);
    diff_free(&state.diff);
    return assessment->verdict != VERDICT_COUNT;
}
