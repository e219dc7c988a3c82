#include "migrate/compare/grading/grade.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "migrate/compare/grading/expected.h"
#include "migrate/compare/grading/judge.h"
#include "migrate/compare/reply.h"
#include "json/write.h"

enum { MAX_ANSWER_SHOWN = 200 };

struct grade grade_for(const struct grading *grading, const json *expected) {
    enum score_source source = grading->grader  ? SOURCE_GRADER
                               : grading->judge ? SOURCE_JUDGE
                               : expected       ? SOURCE_EXPECTED
                                                : SOURCE_NONE;
    const char *const options[SOURCE_COUNT] = {NULL, grading->answer, grading->grader,
                                               grading->judge};
    uint64_t method = hash_quick(source + grading->salt, slice_of(options[source]));
    return (struct grade){grading, source, expected, method,
                          .fingerprint = hash_quick(method, json_raw(expected))};
}

static void add_score(struct grade *grade, enum side side, double score) {
    grade->counts[side]++;
    grade->sums[side] += score;
}

static struct slice extract(const struct grade *grade, struct arena *arena, const json *reply) {
    return answer_extract(grade->grading->answer_pattern, answer_of(arena, reply_choice(reply)));
}

static bool is_expected(const struct grade *grade, const json *reply) {
    struct arena arena = {0};
    bool is_match = expected_matches(grade->expected, grade->grading->answer_pattern,
                                     extract(grade, &arena, reply));
    arena_free(&arena);
    return is_match;
}

static void put_assistant_message(struct buf *out, const json *choice) {
    json_open_object(out, "reply");
    json_put_text(out, "role", "assistant");
    json_put_compact(out, "content", json_get(choice, "content"));
    json_put_value(out, "refusal", json_get(choice, "refusal"));
    if (!json_is_empty(json_get(choice, "tool_calls"))) {
        json_open_array(out, "tool_calls");
        JSON_EACH(call, json_get(choice, "tool_calls")) {
            json_put_raw(out, NULL, S("{\"type\":\"function\""));
            json_put_value(out, "function", call);
            json_close_object(out);
        }
        json_close_array(out);
    }
    json_close_object(out);
}

static bool start_grader(struct grade *grade, const json *request, const json *reply) {
    struct arena arena = {0};
    struct buf input = {0};
    json_open_object(&input, NULL);
    json_put_compact(&input, "request", request);
    put_assistant_message(&input, reply_choice(reply));
    if (grade->expected)
        json_put_string(&input, "expected", expected_text(&arena, grade->expected));
    else
        json_put_text(&input, "expected", NULL);
    buf_add_text(&input, "}\n");
    bool ok =
        grader_start(&grade->grader, grade->grading->grader, buf_slice(&input), &grade->failure);
    buf_free(&input);
    arena_free(&arena);
    return ok;
}

static enum grader_state score_reply(struct grade *grade, const json *request, const json *reply,
                                     double *score) {
    if (!reply_is_ok(reply) || grade->source == SOURCE_EXPECTED) {
        *score = reply_is_ok(reply) && is_expected(grade, reply);
        return GRADER_SCORED;
    }
    if (grade->grader.pid)
        return grader_poll(&grade->grader, grade->grading->grader_timeout, score, &grade->failure);
    return start_grader(grade, request, reply) ? GRADER_RUNNING : GRADER_FAILED;
}

static bool say_the_same(const json *old, const json *new) {
    return slice_equal(json_raw(reply_choice(old)), json_raw(reply_choice(new)));
}

/* The sides share one point: all of it to the better answer, or half each for a tie. The judge is
 * not asked if a side failed or the answers are equal. An unreadable opinion leaves the request
 * without scores. */
static enum grade_step consult_judge(struct grade *grade, const struct samples *samples) {
    const json *old = samples->of[SIDE_OLD].items[0];
    const json *new = samples->of[SIDE_NEW].items[0];
    double lead = reply_is_ok(new) - reply_is_ok(old);
    if (reply_is_ok(old) && reply_is_ok(new) && !say_the_same(old, new)) {
        int opinions[JUDGE_QUESTIONS];
        for (size_t at = 0; at < JUDGE_QUESTIONS; at++) {
            if (at == samples->of[JUDGE].count)
                return GRADE_ASKS_JUDGE;
            if (!judge_read_opinion(samples->of[JUDGE].items[at], &opinions[at]))
                return GRADE_DONE;
        }
        lead = (opinions[0] - opinions[1]) / 2.0;
        grade->is_inconsistent = opinions[0] != -opinions[1];
    }
    add_score(grade, SIDE_OLD, (1 - lead) / 2);
    add_score(grade, SIDE_NEW, (1 + lead) / 2);
    return GRADE_DONE;
}

/* Whether the sides gave different replies, and both missed an expected answer that nobody could
 * match word for word. Their scores of 0 then say nothing about which reply is better. */
static bool is_free_text_miss(const struct grade *grade, const struct samples *samples) {
    return grade->source == SOURCE_EXPECTED && !grade->grading->answer && grade->counts[SIDE_NEW] &&
           grade->sums[SIDE_OLD] + grade->sums[SIDE_NEW] <= 0 &&
           !say_the_same(samples->of[SIDE_OLD].items[0], samples->of[SIDE_NEW].items[0]) &&
           expected_is_free_text(grade->expected);
}

enum grade_step grade_advance(struct grade *grade, const json *request,
                              const struct samples *samples, size_t replies) {
    if (grade->source == SOURCE_JUDGE)
        return consult_judge(grade, samples);
    for (enum side side = 0; grade->source && side < SIDE_COUNT; side++) {
        while (grade->counts[side] < MIN(replies, samples->of[side].count)) {
            double score = 0;
            enum grader_state state =
                score_reply(grade, request, samples->of[side].items[grade->counts[side]], &score);
            if (state != GRADER_SCORED)
                return state == GRADER_RUNNING ? GRADE_WAITS_FOR_GRADER : GRADE_FAILED;
            add_score(grade, side, score);
        }
    }
    return GRADE_DONE;
}

static double score_of(const struct grade *grade, enum side side) {
    return grade->sums[side] / (double)grade->counts[side];
}

enum verdict grade_verdict(const struct grade *grade) {
    if (!grade->counts[SIDE_NEW])
        return VERDICT_UNGRADED;
    double lead = score_of(grade, SIDE_NEW) - score_of(grade, SIDE_OLD);
    return lead > 0 ? VERDICT_BETTER : lead < 0 ? VERDICT_WORSE : VERDICT_TIE;
}

void grade_put(const struct grade *grade, const struct samples *samples,
               const struct secrets *secrets, struct buf *out) {
    if (!grade->source)
        return;
    struct arena arena = {0};
    json_open_object(out, "grade");
    json_put_text(out, "source", source_name(grade->source));
    put_hash(out, "method", grade->method);
    /* If the judge's call failed, the fingerprint is left out, so that the next run grades the
     * request again. */
    if (!samples->of[JUDGE].count || reply_is_ok(*VEC_LAST(&samples->of[JUDGE])))
        put_hash(out, "fingerprint", grade->fingerprint);
    if (grade->expected)
        json_put_string(
            out, "expected",
            secrets_redact(secrets, &arena, expected_text(&arena, grade->expected), false));
    for (enum side side = 0; side < SIDE_COUNT && grade->counts[side]; side++) {
        buf_printf(out, ",\"%s\":%.6g", side_name(side), score_of(grade, side));
        if (grade->source == SOURCE_EXPECTED)
            json_put_string(
                out, side == SIDE_OLD ? "old_answer" : "new_answer",
                utf8_head(extract(grade, &arena, samples->of[side].items[0]), MAX_ANSWER_SHOWN));
    }
    if (is_free_text_miss(grade, samples))
        json_put_bool(out, "free_text", true);
    if (grade->is_inconsistent)
        json_put_bool(out, "inconsistent", true);
    json_close_object(out);
    arena_free(&arena);
}

void grade_free(struct grade *grade) {
    grader_stop(&grade->grader);
    buf_free(&grade->failure);
}
