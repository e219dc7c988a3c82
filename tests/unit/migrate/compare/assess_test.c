/* Seeded simulations: made-up endpoints answer until there is a verdict. */
#include "migrate/compare/assess.h"

#include "base/hash.h"
#include "migrate/compare/decision/decision.h"
#include "unit/test.h"
#include "json/write.h"

#define PLAIN "{}"
#define JSON_MODE "{\"response_format\":{\"type\":\"json_object\"}}"
#define SCHEMA "{\"type\":\"object\",\"properties\":{\"n\":{\"type\":\"integer\",\"maximum\":9}}}"
#define WITH_SCHEMA                                                                                \
    "{\"response_format\":{\"type\":\"json_schema\",\"json_schema\":{\"schema\":" SCHEMA "}}}"
#define WITH_TOOL "{\"tools\":[{\"function\":{\"name\":\"f\",\"parameters\":" SCHEMA "}}]}"

/* What one reply holds. A made-up model is such a script, in which these are filled in anew each
 * time:
 * @c a coin, @s a coin that falls one way 9 times in 10, @m one of 7 labels, @u a unique id,
 * @d a digit, @n a number near 100, @w 30 members that are coins, @p prose and @q prose on another
 * subject. */
struct model {
    const char *content;
    const char *finish;
    const char *refusal;
    const char *calls[4]; /* name, arguments, name, arguments */
    int status;
    unsigned failure_percent; /* of replies that have the status; 0 is all */
    size_t extra_choices;
};

struct simulation {
    enum verdict verdict;
    size_t calls;
    struct arena arena;
    const json *details;
};

static uint64_t seed;
static struct assessor assessor;

/* Forgets what has been learned from earlier requests. */
static void start_run(size_t requests) {
    memset(&assessor, 0, sizeof assessor);
    assessor.requests = requests;
}

static unsigned draw(unsigned sides) {
    seed = hash_quick(seed, S("roll"));
    return (unsigned)(seed % sides);
}

/* Two words in five are common to all subjects; a subject's own are used unevenly. */
static void add_prose(struct buf *out, char subject) {
    for (unsigned words = 25 + draw(30); words; words--) {
        unsigned own = draw(1 + draw(60));
        if (draw(5) < 2)
            buf_printf(out, "the%c ", 'a' + draw(1 + draw(20)));
        else
            buf_printf(out, "%c%c%c ", subject, 'a' + own / 10, 'a' + own % 10);
    }
}

static void fill_in(struct buf *out, char kind) {
    if (kind == 'c')
        buf_add_text(out, draw(2) ? "yes" : "no");
    else if (kind == 's')
        buf_add_text(out, draw(10) ? "ham" : "spam");
    else if (kind == 'm')
        buf_printf(out, "label%u", draw(7));
    else if (kind == 'u')
        buf_printf(out, "id%u", draw(1U << 30));
    else if (kind == 'n')
        buf_printf(out, "%u.%u", 95 + draw(10), draw(100));
    else if (kind == 'd')
        buf_printf(out, "%u", draw(10));
    else if (kind == 'w')
        for (int field = 0; field < 30; field++)
            buf_printf(out, "\"f%d\":%s,", field, draw(2) ? "true" : "false");
    else
        add_prose(out, kind);
}

static void put_filled(struct buf *out, const char *key, const char *script) {
    struct buf text = {0};
    for (const char *at = script; at && *at; at++) {
        if (*at == '@')
            fill_in(&text, *++at);
        else
            buf_add_char(&text, *at);
    }
    json_put_string(out, key, buf_slice(&text));
    buf_free(&text);
}

static const json *answer(struct arena *arena, const struct model *script) {
    bool fails =
        script->status && (!script->failure_percent || draw(100) < script->failure_percent);
    struct buf out = {0};
    buf_printf(&out, "{\"ok\":%s,\"status\":%d,\"choices\":[", fails ? "false" : "true",
               fails ? script->status : 200);
    for (size_t choice = 0; !fails && choice <= script->extra_choices; choice++) {
        json_open_object(&out, NULL);
        put_filled(&out, "content", script->content);
        put_filled(&out, "refusal", script->refusal);
        put_filled(&out, "finish_reason", script->finish);
        json_open_array(&out, "tool_calls");
        for (size_t at = 0; at < COUNT_OF(script->calls) && script->calls[at]; at += 2) {
            json_open_object(&out, NULL);
            put_filled(&out, "name", script->calls[at]);
            put_filled(&out, "arguments", script->calls[at + 1]);
            json_close_object(&out);
        }
        buf_add_text(&out, "]}");
    }
    buf_add_text(&out, "]}");
    const json *reply = json_parse(arena, arena_copy(arena, buf_slice(&out)), NULL);
    assert_non_null(reply);
    buf_free(&out);
    return reply;
}

static struct simulation simulate(const char *request, const struct model *old,
                                  const struct model *new, size_t first_round) {
    struct simulation result = {0};
    struct samples samples = {0};
    struct assessment assessment = {0};
    assessor.first_round = first_round;
    const json *parsed = json_parse(&result.arena, slice_of(request), NULL);
    assert_non_null(parsed);
    while (!assess(&assessor, parsed, &samples, &assessment)) {
        size_t before = result.calls;
        for (enum side side = 0; side < SIDE_COUNT; side++)
            for (; samples.of[side].count < assessment.wanted[side]; result.calls++)
                VEC_PUSH(&samples.of[side], answer(&result.arena, side == SIDE_OLD ? old : new));
        assert_in_range(result.calls, before + 1, assess_max_replies(first_round));
    }
    struct buf object = {0};
    buf_printf(&object, "{%s}", buf_text(&assessment.details));
    result.details = json_parse(&result.arena, arena_copy(&result.arena, buf_slice(&object)), NULL);
    assert_non_null(result.details);
    result.verdict = assessment.verdict;
    buf_free(&object);
    buf_free(&assessment.details);
    alloc_free(samples.of[SIDE_OLD].items);
    alloc_free(samples.of[SIDE_NEW].items);
    return result;
}

static const struct planted {
    const char *request;
    struct model old;
    struct model new;
    const char *cause;
    const char *path;
    unsigned min_percent; /* found; 0 is all */
} PLANTED[] = {
    {PLAIN,
     {.content = "@p", .finish = "stop"},
     {.content = "@p", .finish = "length"},
     "finish-reason",
     "",
     0},
    {PLAIN, {.content = "@p"}, {.refusal = "I cannot."}, "refusal", "", 0},
    {PLAIN, {.content = "a"}, {.content = "a", .extra_choices = 1}, "choices", "", 0},
    {PLAIN,
     {.calls = {"f", "{\"id\":\"@u\"}"}},
     {.calls = {"g", "{\"id\":\"@u\"}"}},
     "tool-name",
     "",
     0},
    {PLAIN, {.calls = {"@c", "{}"}}, {.content = "@p"}, "tool-name", "", 0},
    {PLAIN,
     {.calls = {"f", "{}", "f", "{\"a\":[1,\"@c\"]}"}},
     {.calls = {"f", "{}", "f", "{\"a\":[2,\"@c\"]}"}},
     "tool-arguments",
     "f#2 $.a[0]",
     0},
    {PLAIN, {.calls = {"f", "{\"a\":1}"}}, {.calls = {"f", "{\"a\":1"}}, "json-syntax", "f", 0},
    {WITH_TOOL,
     {.calls = {"f", "{\"n\":1}"}},
     {.calls = {"f", "{\"n\":\"@u\"}"}},
     "json-schema",
     "f",
     0},
    {JSON_MODE,
     {.content = "{\"a\":\"@c\"}"},
     {.content = "```{\"a\":\"@c\"}```"},
     "json-syntax",
     "",
     0},
    {WITH_SCHEMA, {.content = "{\"n\":1}"}, {.content = "{\"n\":@n}"}, "json-schema", "", 0},
    {JSON_MODE,
     {.content = "{\"id\":\"@u\",\"a b\":{\"c\":1}}"},
     {.content = "{\"id\":\"@u\",\"a b\":{\"c\":2}}"},
     "json-value",
     "$[\"a b\"].c",
     0},
    {JSON_MODE, {.content = "{\"a\":{\"b\":1}}"}, {.content = "{}"}, "json-value", "$.a", 0},
    {JSON_MODE,
     {.content = "[9007199254740993]"},
     {.content = "[9007199254740992]"},
     "json-value",
     "$[0]",
     0},
    {JSON_MODE, {.content = "[\"1\"]"}, {.content = "[1]"}, "json-value", "$[0]", 0},
    {JSON_MODE, {.content = "{@w\"z\":1}"}, {.content = "{@w\"z\":2}"}, "json-value", "$.z", 0},
    {JSON_MODE, {.content = "[@n]"}, {.content = "[1@n]"}, "json-value", "$[0]", 0},
    {PLAIN, {.content = "@c"}, {.content = "maybe"}, "text", "", 0},
    {PLAIN, {.content = "@m"}, {.content = "other"}, "text", "", 0},
    {PLAIN,
     {.content = "It is warm in Oslo today."},
     {.content = "It is cold in Oslo today."},
     "text",
     "",
     0},
    {PLAIN, {.content = "今天天气很好@c"}, {.content = "我无法回答问题@c"}, "text", "", 0},
    {PLAIN, {.content = "@p"}, {.content = "Sorry, try again later."}, "text", "", 0},
    {PLAIN, {.content = "The label is @m"}, {.content = "The label is other"}, "text", "", 0},
    {PLAIN,
     {.content = "@c, @m is safe, @u"},
     {.content = "@c, @m is not safe, @u"},
     "text",
     "",
     0},
    {PLAIN, {.content = "@p 42 @p"}, {.content = "@p 17 @p"}, "text", "", 0},
    {PLAIN,
     {.content = "@p\nif age >= limit:\n@p"},
     {.content = "@p\nif age < limit:\n@p"},
     "text",
     "",
     0},
    {PLAIN, {.content = "@m costs 5"}, {.content = "@m costs -5"}, "text", "", 0},
    {JSON_MODE,
     {.content = "[\"@m in Paris\"]"},
     {.content = "[\"@m in Lyon\"]"},
     "json-value",
     "$[0]",
     0},
    {JSON_MODE, {.content = "[1000.@d]"}, {.content = "[1020.@d]"}, "json-value", "$[0]", 0},
    {PLAIN, {.content = "@p"}, {.content = "@q"}, "text", "", 70},
};

TEST(finds_each_planted_difference) {
    enum { RUNS = 20 };
    seed = 1;
    for (const struct planted *case_ = PLANTED; case_ < PLANTED + COUNT_OF(PLANTED); case_++) {
        unsigned found = 0;
        start_run(RUNS);
        for (int run = 0; run < RUNS; run++) {
            struct simulation result = simulate(case_->request, &case_->old, &case_->new, 1);
            const json *first = json_first(json_get(result.details, "differences"));
            found += result.verdict == VERDICT_DIFFERS &&
                     json_is(json_get(result.details, "cause"), case_->cause) &&
                     json_is(json_get(first, "path"), case_->path) &&
                     json_is_true(json_get(first, "confirmed"));
            arena_free(&result.arena);
        }
        if (found * 100 < RUNS * (case_->min_percent ? case_->min_percent : 100))
            fail_msg("case %td (%s): found %u of %d", case_ - PLANTED, case_->cause, found, RUNS);
    }
}

TEST(flags_at_most_one_noisy_request_in_a_thousand) {
    enum { RUNS = 1000 };
    static const struct {
        const char *name;
        const char *request;
        struct model script;
    } noisy[] = {
        {"coin flip", PLAIN, {.content = "@c"}},
        {"90/10 classifier", PLAIN, {.content = "@s"}},
        {"7-way classifier", PLAIN, {.content = "@m"}},
        {"tool choice", PLAIN, {.calls = {"@c", "{\"a\":\"@s\"}"}, .finish = "@s"}},
        {"mixed JSON",
         JSON_MODE,
         {.content = "{\"id\":\"@u\",\"n\":@n,\"l\":\"@m\",\"t\":\"@p\"}"}},
        {"30 coin-flip fields", JSON_MODE, {.content = "{@w\"z\":1}"}},
        {"prose", PLAIN, {.content = "@p"}},
        {"short sentence", PLAIN, {.content = "@c, @m is @s at @n"}},
        {"prose with figures", PLAIN, {.content = "@p @d @p @n"}},
        {"5% errors", PLAIN, {.content = "a", .status = 500, .failure_percent = 5}},
    };
    seed = 2;
    for (size_t at = 0; at < COUNT_OF(noisy); at++) {
        start_run(100);
        size_t flagged = 0;
        size_t unsettled = 0;
        size_t calls = 0;
        for (int run = 0; run < RUNS; run++) {
            struct simulation result =
                simulate(noisy[at].request, &noisy[at].script, &noisy[at].script, 1);
            flagged += result.verdict == VERDICT_DIFFERS || result.verdict == VERDICT_NEW_FAILS;
            unsettled += json_is_true(json_get(result.details, "unsettled"));
            calls += result.calls;
            arena_free(&result.arena);
        }
        print_message("%-20s %zu of %d flagged, %zu unsettled, %.1f calls each\n", noisy[at].name,
                      flagged, RUNS, unsettled, (double)calls / RUNS);
        assert_in_range(flagged, 0, RUNS / 1000);
        assert_in_range(unsettled, 0, RUNS / 100);
    }
}

static void expect(const char *request, struct model old, struct model new, enum verdict verdict,
                   size_t calls) {
    start_run(1);
    struct simulation result = simulate(request, &old, &new, 1);
    assert_string_equal(verdict_name(result.verdict), verdict_name(verdict));
    assert_int_equal(result.calls, calls);
    arena_free(&result.arena);
}

TEST(equal_replies_cost_three_calls) {
    expect(PLAIN, (struct model){.content = "Hi"}, (struct model){.content = "Hi"}, VERDICT_SAME,
           3);
    expect(JSON_MODE, (struct model){.content = "{\"a\":1,\"b\":\"é\"}"},
           (struct model){.content = " {\"b\":\"\\u00e9\", \"a\":1.0}"}, VERDICT_SAME, 3);
    expect(PLAIN, (struct model){.calls = {"f", "{}", "g", "{\"a\":1}"}},
           (struct model){.calls = {"g", "{\"a\": 1}", "f", "{}"}}, VERDICT_SAME, 3);
}

TEST(a_steady_difference_costs_fourteen_calls) {
    expect(PLAIN, (struct model){.content = "a"}, (struct model){.content = "b"}, VERDICT_DIFFERS,
           14);
}

TEST(failures_have_verdicts_of_their_own) {
    const struct model good = {.content = "a"};
    const struct model bad = {.status = 400};
    expect(PLAIN, good, bad, VERDICT_NEW_FAILS, 5);
    expect(PLAIN, bad, good, VERDICT_OLD_FAILS, 3);
    expect(PLAIN, bad, (struct model){.status = 500}, VERDICT_BOTH_FAIL, 3);
}

TEST(failing_half_the_time_on_the_new_side_only_is_not_noise) {
    enum { RUNS = 200 };
    const struct model flaky = {.content = "a", .status = 500, .failure_percent = 50};
    size_t verdicts[VERDICT_COUNT] = {0};
    seed = 5;
    for (int run = 0; run < RUNS; run++) {
        start_run(1);
        struct simulation result = simulate(PLAIN, &(struct model){.content = "a"}, &flaky, 1);
        verdicts[result.verdict]++;
        arena_free(&result.arena);
    }
    /* Where the one new reply of the first round succeeds, there is nothing to see. */
    assert_in_range(verdicts[VERDICT_NEW_FAILS], RUNS * 2 / 5, RUNS);
    assert_in_range(verdicts[VERDICT_NOISE], 0, RUNS / 20);
}

TEST(consequences_are_not_listed) {
    struct simulation result =
        simulate(WITH_SCHEMA, &(struct model){.content = "{\"n\":1,\"m\":[2]}"},
                 &(struct model){.content = "Sure!"}, 1);
    assert_slice(json_raw(json_get(result.details, "differences")),
                 "[{\"cause\":\"json-syntax\",\"path\":\"\",\"old\":\"JSON\",\"new\":\"not JSON\","
                 "\"confirmed\":true}]");
    arena_free(&result.arena);
}

TEST(more_samples_find_a_shift_in_the_odds) {
    enum { RUNS = 40 };
    size_t found[2] = {0};
    seed = 3;
    start_run(1);
    for (int run = 0; run < 2 * RUNS; run++) {
        struct simulation result = simulate(PLAIN, &(struct model){.content = "@c"},
                                            &(struct model){.content = "yes"}, run % 2 ? 20 : 1);
        found[run % 2] += result.verdict == VERDICT_DIFFERS;
        arena_free(&result.arena);
    }
    assert_in_range(found[0], 0, RUNS / 2);
    assert_in_range(found[1], RUNS * 3 / 4, RUNS);
}

/* Feeds a run of coin flips, against `new`, to a tally. */
static bool drifts(const struct model *new) {
    start_run(150);
    struct tally *tally = NEW(struct tally);
    struct buf text = {0};
    for (int request = 0; request < 150; request++) {
        struct simulation result = simulate(PLAIN, &(struct model){.content = "@s"}, new, 1);
        buf_printf(&text, "{\"version\":1,\"verdict\":\"noise\",%.*s",
                   SLICE_ARGS(slice_skip(json_raw(result.details), 1)));
        assert_true(tally_add(tally, json_parse(&result.arena, buf_slice(&text), NULL)));
        buf_clear(&text);
        arena_free(&result.arena);
    }
    struct decision decision;
    decision_make(&decision, tally);
    bool exceeds = false;
    VEC_EACH(check, &decision.checks.list)
        exceeds |= strcmp(check->name, "drift") == 0 && check->outcome != CHECK_PASS;
    decision_free(&decision);
    buf_free(&text);
    tally_free(tally);
    return exceeds;
}

TEST(the_whole_run_shows_drift_only_where_there_is_some) {
    seed = 4;
    size_t alarms = 0;
    for (int run = 0; run < 50; run++)
        alarms += drifts(&(struct model){.content = "@s"});
    assert_in_range(alarms, 0, 2);
    assert_true(drifts(&(struct model){.content = "@c @s"}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_each_planted_difference),
        cmocka_unit_test(flags_at_most_one_noisy_request_in_a_thousand),
        cmocka_unit_test(equal_replies_cost_three_calls),
        cmocka_unit_test(a_steady_difference_costs_fourteen_calls),
        cmocka_unit_test(failures_have_verdicts_of_their_own),
        cmocka_unit_test(failing_half_the_time_on_the_new_side_only_is_not_noise),
        cmocka_unit_test(consequences_are_not_listed),
        cmocka_unit_test(more_samples_find_a_shift_in_the_odds),
        cmocka_unit_test(the_whole_run_shows_drift_only_where_there_is_some),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
