#include "migrate/compare/judge.h"

#include <math.h>

#include "json/write.h"

enum {
    ROUND_STEP = 4,
    LAST_ROUND = 4,
    MIN_TO_CONFIRM = 7, /* replies a side; see evidence.c */
    MIN_TO_FAIL = 3,
};

_Static_assert(2 * (MAX_FIRST_ROUND + ROUND_STEP * LAST_ROUND) <= MAX_REPLIES, "they fit");

/* These two only decide whether more calls are worth their price; they cannot cause an alarm. */
static const double SUSPECT_LEAD = 0.3;
static const double HOPELESS_CHANCE = 0.25;

struct hearing {
    size_t first_round;
    size_t counts[SIDE_COUNT];
    size_t failures[SIDE_COUNT];
    struct contrast contrast;
    bool unsettled;
};

static size_t round_size(size_t first_round, size_t round, enum side side) {
    return round ? first_round + ROUND_STEP * round - 2 : first_round + (side == SIDE_OLD);
}

size_t judge_most_replies(size_t first_round) {
    return 2 * round_size(first_round, LAST_ROUND, SIDE_OLD);
}

/* Asks for what the round lacks, and says whether that is anything. */
static bool lacks_replies(const struct hearing *hearing, size_t round, size_t *wanted) {
    bool lacks = false;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        wanted[side] = MAX(round_size(hearing->first_round, round, side), hearing->counts[side]);
        lacks |= wanted[side] > hearing->counts[side];
    }
    return lacks;
}

static size_t current_round(const struct hearing *hearing) {
    size_t round = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        while (round < LAST_ROUND &&
               hearing->counts[side] > round_size(hearing->first_round, round, side))
            round++;
    return round;
}

static bool always_fails(const struct hearing *hearing, enum side side) {
    return hearing->failures[side] == hearing->counts[side];
}

/* VERDICT_COUNT unless a side fails every time. Where the old one fails now and then, that the new
 * one does so is a difference like any other, and needs the same evidence. */
static enum verdict verdict_on_failures(const struct hearing *hearing) {
    if (always_fails(hearing, SIDE_OLD))
        return always_fails(hearing, SIDE_NEW) ? VERDICT_BOTH_FAIL : VERDICT_OLD_FAILS;
    if (always_fails(hearing, SIDE_NEW) && !hearing->failures[SIDE_OLD])
        return VERDICT_NEW_FAILS;
    return VERDICT_COUNT;
}

static bool is_suspect(const struct distances *distances, bool is_term) {
    size_t news = distances->count - distances->old_count;
    struct spread spread = spread_of(distances, distances->old_count, news);
    if (is_term)
        return spread.new_old >= 1; /* one side always has the word, and the other never */
    if (spread.old_old <= 0)
        return true; /* it varies, but the old endpoint has not varied in it */
    if (news == 1 && spread.new_old >= 1)
        return true; /* nothing like either old reply */
    /* The lead is large if it is much of the distance, or much of the likeness. */
    double within = (spread.old_old + spread.new_new) / 2;
    return spread.new_old - within > SUSPECT_LEAD * fmin(spread.new_old, 1 - within);
}

/* VERDICT_COUNT if another round is called for. */
static enum verdict verdict_on_differences(struct hearing *hearing, bool is_last_round) {
    struct contrast *contrast = &hearing->contrast;
    if (!contrast->count)
        return VERDICT_SAME;
    double chance = 0;
    if (hearing->counts[SIDE_NEW] >= MIN_TO_CONFIRM)
        chance = contrast_weigh(contrast);
    bool suspect = false;
    for (size_t at = 0; at < contrast->count; at++) {
        if (contrast->confirmed[at])
            return always_fails(hearing, SIDE_NEW) ? VERDICT_NEW_FAILS : VERDICT_DIFFERS;
        suspect |= is_suspect(&contrast->distances[at], at >= contrast->first_term);
    }
    if (!suspect || chance > HOPELESS_CHANCE)
        return VERDICT_NOISE;
    hearing->unsettled = is_last_round;
    return is_last_round ? VERDICT_NOISE : VERDICT_COUNT;
}

/* From the first round alone: later ones are taken only after a disagreement, and would bias it. */
static void put_disagreement(const struct hearing *hearing, struct buf *out) {
    struct spread sum = {0};
    size_t varied = 0;
    for (size_t at = 0; at < hearing->contrast.first_term; at++) {
        struct spread spread = spread_of(&hearing->contrast.distances[at], hearing->first_round + 1,
                                         hearing->first_round);
        sum.old_old += spread.old_old;
        sum.new_old += spread.new_old;
        varied += spread.new_old > 0;
    }
    double count = (double)MAX(varied, 1);
    json_put_key(out, "disagreement");
    buf_printf(out, "{\"old_old\":%.6g,\"new_old\":%.6g}", sum.old_old / count,
               sum.new_old / count);
}

static void put_findings(struct hearing *hearing, enum verdict verdict, struct buf *out) {
    bool failed = verdict == VERDICT_NEW_FAILS || verdict == VERDICT_OLD_FAILS ||
                  verdict == VERDICT_BOTH_FAIL;
    if (failed && hearing->contrast.count)
        hearing->contrast.confirmed[0] = true; /* the status, from which all else follows */
    enum cause cause = contrast_put(&hearing->contrast, out);
    if (failed)
        cause = CAUSE_STATUS;
    json_put_text(out, "cause", cause < CAUSE_COUNT ? cause_name(cause) : NULL);
    json_put_bool(out, "unsettled", hearing->unsettled);
    if (failed)
        json_put_text(out, "disagreement", NULL);
    else
        put_disagreement(hearing, out);
}

bool judge(const json *request, const struct samples *samples, size_t first_round,
           struct judgement *judgement) {
    *judgement = (struct judgement){0};
    struct hearing hearing = {.first_round = first_round};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        hearing.counts[side] = samples->of[side].count;
        VEC_EACH(reply, &samples->of[side])
            hearing.failures[side] += !json_is_true(json_get(*reply, "ok"));
    }
    if (lacks_replies(&hearing, 0, judgement->wanted))
        return false;
    enum verdict verdict = verdict_on_failures(&hearing);
    if (verdict == VERDICT_NEW_FAILS && hearing.counts[SIDE_NEW] < MIN_TO_FAIL) {
        judgement->wanted[SIDE_NEW] = MIN_TO_FAIL;
        return false;
    }
    size_t round = current_round(&hearing);
    if (verdict == VERDICT_COUNT && lacks_replies(&hearing, round, judgement->wanted))
        return false;

    contrast_find(&hearing.contrast, request, samples);
    if (verdict == VERDICT_COUNT)
        verdict = verdict_on_differences(&hearing, round == LAST_ROUND);
    if (verdict == VERDICT_COUNT)
        lacks_replies(&hearing, round + 1, judgement->wanted);
    else
        put_findings(&hearing, verdict, &judgement->findings);
    contrast_free(&hearing.contrast);
    judgement->verdict = verdict;
    return verdict != VERDICT_COUNT;
}
