#include "migrate/compare/decision/tally.h"

#include <math.h>

#include "base/utf8.h"
#include "migrate/compare/reply.h"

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

static void add_histograms(struct tally *tally, const struct first_round *round) {
    if (!round->replies[SIDE_OLD]->is_answer || !round->replies[SIDE_NEW]->is_answer)
        return;
    for (size_t at = 0; at < MEASURE_COUNT; at++) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            double value = measure_of(&MEASURES[at], round->replies[side]);
            if (value >= 0)
                histogram_add(&tally->histograms[at][side], value * MEASURES[at].scale);
        }
    }
}

/* Results of version 1 have no `models`, so the names are then taken from the request bodies. */
static void read_first_round(struct first_round *round, struct arena *arena) {
    const json *result = round->result;
    const json *request = json_get(result, "request");
    size_t samples = MAX(count_in(result, "samples"), 1);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const json *body = side == SIDE_NEW && json_is_set(json_get(result, "translated"))
                               ? json_get(result, "translated")
                               : request;
        const json *model = json_get(json_get(result, "models"), side_name(side));
        round->models[side] = json_text(arena, model ? model : json_get(body, "model"));
        JSON_EACH(reply, json_get(result, side_name(side)))
            if (round->counts[side] < MIN(samples + (side == SIDE_OLD), MAX_SIDE_REPLIES))
                round->replies[side][round->counts[side]++] = profile_of(arena, request, reply);
    }
}

/* Results before version 3 do not name their rule, so they are grouped by the renamed model's new
 * name. */
static struct group *group_for(struct tally *tally, const struct first_round *round,
                               struct arena *arena) {
    bool has_two_models = !slice_equal(round->models[SIDE_OLD], round->models[SIDE_NEW]);
    enum question question = has_two_models || json_is(json_get(round->result, "question"),
                                                       question_name(QUESTION_NO_WORSE))
                                 ? QUESTION_NO_WORSE
                                 : QUESTION_SAME;
    struct slice rule = json_text(arena, json_get(round->result, "rule"));
    struct slice key = !rule.size && has_two_models ? round->models[SIDE_NEW] : rule;
    struct group *group = map_find(tally->groups_by_rule, question, key);
    if (group)
        return group;
    group = map_insert(&tally->groups_by_rule, &tally->arena, question,
                       arena_copy(&tally->arena, key), sizeof *group);
    group->question = question;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        group->models[side] = arena_copy(&tally->arena, round->models[side]).data;
    group->is_renamed = has_two_models;
    struct buf title = {0};
    buf_add(&title, rule.size        ? rule
                    : has_two_models ? round->models[SIDE_OLD]
                                     : S("models without a rule"));
    if (has_two_models)
        buf_printf(&title, " → %s", group->models[SIDE_NEW]);
    else if (question == QUESTION_NO_WORSE)
        buf_add_text(&title, ", as recorded");
    group->title = arena_take(&tally->arena, &title).data;
    VEC_PUSH(&tally->groups, group);
    return group;
}

/* Records why a request stayed on Chat, with the fields at fault, as in "a field works only on Chat
 * (logit_bias)". */
static void add_chat_reason(struct tally *tally, const json *difference) {
    struct buf reason = {0};
    buf_add_text(&reason, chat_cause_meaning(json_escaped(json_get(difference, "path"))));
    size_t bare = reason.size;
    for (struct slice changed = json_escaped(json_get(difference, "new")); changed.size;) {
        struct slice field = slice_trim(slice_take_until(&changed, ','));
        if (slice_take_suffix(&field, "=chat") && !slice_is(field, "route"))
            buf_printf(&reason, "%s%.*s", reason.size > bare ? ", " : " (", SLICE_ARGS(field));
    }
    buf_add_text(&reason, reason.size > bare ? ")" : "");
    struct slice kept = utf8_head(buf_slice(&reason), sizeof tally->chat_reasons[0] - 1);
    bool is_new = tally->chat_reason_count < MAX_CHAT_REASONS;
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
        if (!reply_is_recorded(reply))
            tally->tokens += count_in(usage, "prompt") + count_in(usage, "completion");
    }
}

bool tally_add(struct tally *tally, const json *result) {
    enum verdict verdict = verdict_of(result);
    if (verdict == VERDICT_COUNT)
        return false;
    struct example example = {(uint32_t)count_in(result, "index"),
                              .line = (uint32_t)count_in(result, "line")};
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
        examples_add(&tally->not_moved, example, 0);
        add_chat_reason(tally, json_first(json_get(result, "differences")));
    }
    if (is_unsettled || !is_compared(verdict))
        examples_add(&tally->left_out, example, 0);
    if (source_of(result) && is_compared(verdict)) {
        uint64_t method = hash_in(json_get(result, "grade"), "method");
        tally->has_mixed_methods |= tally->method && tally->method != method;
        tally->method = method;
    }
    struct arena arena = {0};
    struct first_round round = {result, .example = example};
    read_first_round(&round, &arena);
    add_histograms(tally, &round);
    group_add(group_for(tally, &round, &arena), &round, tally->scope.prices);
    arena_free(&arena);
    return true;
}

void tally_free(struct tally *tally) {
    VEC_EACH(group, &tally->groups)
        alloc_free((*group)->vocabulary);
    alloc_free(tally->groups.items);
    arena_free(&tally->arena);
    alloc_free(tally);
}
