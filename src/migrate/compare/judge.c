#include "migrate/compare/judge.h"

#include <math.h>

#include "json/write.h"

enum {
    ROUND_STEP = 4,
    LAST_ROUND = 4,
    MIN_TO_CONFIRM = 7, /* replies a side; see permutation.c */
    MIN_TO_FAIL = 3,
};

_Static_assert(2 * (MAX_FIRST_ROUND + ROUND_STEP * LAST_ROUND) <= MAX_REPLIES,
               "every round must fit");

/* These only decide whether to pay for more calls. They cannot cause a false alarm. */
static const double SUSPECT_EXCESS = 0.3;
static const double MAX_P_VALUE_TO_CONTINUE = 0.25;

struct judge_state {
    size_t first_round;
    size_t counts[SIDE_COUNT];
    size_t failures[SIDE_COUNT];
    size_t on_chat; /* new replies that came by the last resort; they count as failures too */
    struct diff diff;
    bool unsettled;
};

static size_t round_size(size_t first_round, size_t round, enum side side) {
    return round ? first_round + ROUND_STEP * round - 2 : first_round + (side == SIDE_OLD);
}

size_t judge_max_replies(size_t first_round) {
    return 2 * round_size(first_round, LAST_ROUND, SIDE_OLD);
}

/* Sets `wanted` to the size of the round, and returns whether either side has fewer replies. */
static bool lacks_replies(const struct judge_state *state, size_t round, size_t *wanted) {
    bool lacks = false;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        wanted[side] = MAX(round_size(state->first_round, round, side), state->counts[side]);
        lacks |= wanted[side] > state->counts[side];
    }
    return lacks;
}

static size_t current_round(const struct judge_state *state) {
    size_t round = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        while (round < LAST_ROUND &&
               state->counts[side] > round_size(state->first_round, round, side))
            round++;
    return round;
}

static bool always_fails(const struct judge_state *state, enum side side) {
    return state->failures[side] == state->counts[side];
}

/* Returns VERDICT_COUNT (no verdict) unless one side failed every time. If the old side failed too
 * at times, the failures of the new one go through the permutation test like any difference. */
static enum verdict verdict_on_failures(const struct judge_state *state) {
    if (always_fails(state, SIDE_OLD))
        return always_fails(state, SIDE_NEW) ? VERDICT_BOTH_FAIL : VERDICT_OLD_FAILS;
    if (always_fails(state, SIDE_NEW) && !state->failures[SIDE_OLD])
        return state->on_chat ? VERDICT_NOT_MOVED : VERDICT_NEW_FAILS;
    return VERDICT_COUNT;
}

/* Whether the sides look different enough in this feature to be worth more replies. */
static bool is_suspect(const struct distances *distances, bool is_word) {
    size_t new_count = distances->count - distances->old_count;
    struct mean_distances means = mean_distances_of(distances, distances->old_count, new_count);
    if (is_word)
        return means.new_old >= 1; /* one side always has the word, and the other never */
    if (means.old_old <= 0)
        return true; /* the old replies all agree, and a new one does not */
    if (new_count == 1 && means.new_old >= 1)
        return true; /* nothing like either old reply */
    /* Is the distance between the sides well above that within them? The excess is measured against
     * the distance itself or the room left below 1, whichever is smaller. */
    double within = (means.old_old + means.new_new) / 2;
    return means.new_old - within > SUSPECT_EXCESS * fmin(means.new_old, 1 - within);
}

/* Returns VERDICT_COUNT (no verdict) if another round is needed. */
static enum verdict verdict_on_differences(struct judge_state *state, bool is_last_round) {
    struct diff *diff = &state->diff;
    if (!diff->count)
        return VERDICT_SAME;
    double p_value = 0;
    if (state->counts[SIDE_NEW] >= MIN_TO_CONFIRM)
        p_value = diff_test(diff);
    bool suspect = false;
    for (size_t at = 0; at < diff->count; at++) {
        if (diff->distances[at].confirmed)
            return always_fails(state, SIDE_NEW) ? VERDICT_NEW_FAILS : VERDICT_DIFFERS;
        suspect |= is_suspect(&diff->distances[at], at >= diff->first_word);
    }
    if (!suspect || p_value > MAX_P_VALUE_TO_CONTINUE)
        return VERDICT_NOISE;
    state->unsettled = is_last_round;
    return is_last_round ? VERDICT_NOISE : VERDICT_COUNT;
}

/* Uses only the first round. Later rounds happen only after a disagreement, and would bias it. */
static void put_disagreement(const struct judge_state *state, struct buf *out) {
    struct mean_distances sum = {0};
    size_t varied = 0;
    for (size_t at = 0; at < state->diff.first_word; at++) {
        struct mean_distances means = mean_distances_of(&state->diff.distances[at],
                                                        state->first_round + 1, state->first_round);
        sum.old_old += means.old_old;
        sum.new_old += means.new_old;
        varied += means.new_old > 0;
    }
    double count = (double)MAX(varied, 1);
    json_put_key(out, "disagreement");
    buf_printf(out, "{\"old_old\":%.6g,\"new_old\":%.6g}", sum.old_old / count,
               sum.new_old / count);
}

static void put_details(struct judge_state *state, enum verdict verdict, struct buf *out) {
    bool failed = verdict == VERDICT_NEW_FAILS || verdict == VERDICT_OLD_FAILS ||
                  verdict == VERDICT_BOTH_FAIL;
    if (failed && state->diff.count)
        state->diff.distances[0].confirmed = true; /* the first feature is the status */
    enum cause cause = diff_put(&state->diff, out);
    if (failed)
        cause = CAUSE_STATUS;
    json_put_text(out, "cause", cause < CAUSE_COUNT ? cause_name(cause) : NULL);
    json_put_bool(out, "unsettled", state->unsettled);
    if (failed)
        json_put_text(out, "disagreement", NULL);
    else
        put_disagreement(state, out);
}

static void put_not_moved(const struct samples *samples, struct buf *out) {
    const json *reply = NULL;
    VEC_EACH(each, &samples->of[SIDE_NEW])
        if (json_is_set(json_get(*each, "chat_cause")))
            reply = *each;
    buf_add_text(out, "\"differences\":[{\"cause\":\"route\",\"old\":null");
    json_put_value(out, "path", json_get(reply, "chat_cause"));
    json_put_value(out, "new", json_get(reply, "changes"));
    buf_add_text(out, ",\"confirmed\":true}],\"cause\":\"route\",\"unsettled\":false,"
                      "\"disagreement\":null");
}

bool judge(const json *request, const struct samples *samples, size_t first_round,
           struct judgement *judgement) {
    *judgement = (struct judgement){0};
    struct judge_state state = {.first_round = first_round};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        state.counts[side] = samples->of[side].count;
        VEC_EACH(reply, &samples->of[side])
            state.failures[side] += !json_is_true(json_get(*reply, "ok"));
    }
    VEC_EACH(reply, &samples->of[SIDE_NEW])
        state.on_chat +=
            json_is_true(json_get(*reply, "ok")) && json_is_set(json_get(*reply, "chat_cause"));
    state.failures[SIDE_NEW] += state.on_chat;
    if (lacks_replies(&state, 0, judgement->wanted))
        return false;
    enum verdict verdict = verdict_on_failures(&state);
    if (verdict == VERDICT_NEW_FAILS && state.counts[SIDE_NEW] < MIN_TO_FAIL) {
        judgement->wanted[SIDE_NEW] = MIN_TO_FAIL;
        return false;
    }
    size_t round = current_round(&state);
    if (verdict == VERDICT_COUNT && lacks_replies(&state, round, judgement->wanted))
        return false;

    diff_find(&state.diff, request, samples);
    if (verdict == VERDICT_COUNT)
        verdict = verdict_on_differences(&state, round == LAST_ROUND);
    if (verdict == VERDICT_COUNT)
        lacks_replies(&state, round + 1, judgement->wanted);
    else if (verdict == VERDICT_NOT_MOVED)
        put_not_moved(samples, &judgement->details);
    else
        put_details(&state, verdict, &judgement->details);
    arena_free(&state.diff.arena);
    judgement->verdict = verdict;
    return verdict != VERDICT_COUNT;
}
