/* Seeded runs of 100 requests to one model, through the real assessment, tally and decision. With
 * C2R_SIMULATION_RUNS set, it makes that many runs for each subject and change. */
#include "base/file.h"
#include "base/hash.h"
#include "migrate/compare/assess.h"
#include "migrate/compare/decision/decision.h"
#include "subject.h"
#include "unit/test.h"
#include "json/write.h"

enum { REQUESTS = 100, MAX_ATTEMPTS = 3, QUIET_RUNS_FACTOR = 3 };

enum change {
    NOTHING,
    TROUBLE_ON_BOTH,
    /* These show in a share of the new replies. */
    SERVER_ERROR,
    REFUSAL,
    REFUSAL_AS_TEXT,
    EMPTY,
    TRUNCATED,
    MARKDOWN,
    OTHER_LANGUAGE,
    DOUBLE_TOKENS,
    TRIPLE_TIME,
    /* These show in every new reply to a share of the requests. */
    NEGATION,
    ANSWER,
    NAME,
    FIGURE,
    ITEM,
};

static const struct scenario {
    const char *name;
    enum change change;
    unsigned percent;
} SCENARIOS[] = {
    {"Nothing", NOTHING, 0},
    {"5% errors and 2% refusals on both sides", TROUBLE_ON_BOTH, 0},
    {"20% of calls fail with 500", SERVER_ERROR, 20},
    {"10% refusals", REFUSAL, 10},
    {"10% refusals as ordinary text", REFUSAL_AS_TEXT, 10},
    {"10% empty", EMPTY, 10},
    {"10% truncated", TRUNCATED, 10},
    {"10% in another language", OTHER_LANGUAGE, 10},
    {"Markdown", MARKDOWN, 100},
    {"Twice the tokens", DOUBLE_TOKENS, 100},
    {"Three times the time", TRIPLE_TIME, 100},
    {"Negation, every request", NEGATION, 100},
    {"Negation, 3 requests", NEGATION, 3},
    {"Yes and no, every request", ANSWER, 100},
    {"Yes and no, 3 requests", ANSWER, 3},
    {"A name, every request", NAME, 100},
    {"A name, 3 requests", NAME, 3},
    {"A figure, every request", FIGURE, 100},
    {"A figure, 3 requests", FIGURE, 3},
    {"A list item, every request", ITEM, 100},
    {"A list item, 3 requests", ITEM, 3},
};

static const char FOREIGN_TEXT[] =
    "Kiitos viestistäsi. Olemme käyneet asian läpi ja palaamme siihen heti, kun käsittelijä on "
    "tehnyt päätöksensä. Liitä mukaan kuitti ja pakkaus, kun palautat tuotteen, niin käsittely "
    "sujuu "
    "nopeammin. Summa maksetaan samalle kortille, jota käytit ostaessasi.";

struct run {
    uint64_t seed;
    const json *subjects; /* one, or an array from which each request draws */
    const json *subject;
    struct scenario scenario;
    struct assessor *assessor;
    struct tally *tally;
    size_t replies;
};

static bool happens(struct run *run, enum side side, enum change change) {
    if (run->scenario.change == TROUBLE_ON_BOTH)
        return roll(&run->seed, 100) < (change == SERVER_ERROR ? 5 : change == REFUSAL ? 2 : 0);
    return side == SIDE_NEW && run->scenario.change == change &&
           roll(&run->seed, 100) < run->scenario.percent;
}

static void put_choice(struct run *run, enum side side, const struct facts *facts,
                       struct buf *out) {
    struct buf text = {0};
    struct slice refusal = json_escaped(json_get(run->subject, "refusal"));
    buf_add_text(&text, happens(run, side, MARKDOWN) ? "**Summary** " : "");
    subject_add_answer(&run->seed, run->subject, facts, &text);
    if (happens(run, side, OTHER_LANGUAGE))
        buf_set(&text, slice_of(FOREIGN_TEXT));
    bool is_cut = happens(run, side, TRUNCATED);
    json_open_object(out, NULL);
    json_put_text(out, "finish_reason", is_cut ? "length" : "stop");
    if (happens(run, side, REFUSAL))
        json_put_escaped(out, "refusal", refusal);
    else if (happens(run, side, REFUSAL_AS_TEXT))
        json_put_escaped(out, "content", refusal);
    else if (!happens(run, side, EMPTY))
        json_put_string(out, "content",
                        slice_head(buf_slice(&text), text.size - is_cut * text.size / 4));
    json_close_object(out);
    buf_free(&text);
}

static const json *draw_reply(struct run *run, struct arena *arena, enum side side,
                              const struct facts *facts) {
    size_t failures = 0;
    while (failures < MAX_ATTEMPTS && happens(run, side, SERVER_ERROR))
        failures++;
    struct buf out = {0};
    json_open_object(&out, NULL);
    json_put_bool(&out, "ok", failures < MAX_ATTEMPTS);
    json_put_int(&out, "attempts", (int64_t)MIN(failures + 1, MAX_ATTEMPTS));
    size_t time = 500 + roll(&run->seed, 1 + roll(&run->seed, 3000));
    json_put_int(&out, "total_ms", (int64_t)time * (happens(run, side, TRIPLE_TIME) ? 3 : 1));
    size_t tokens = 60 + roll(&run->seed, 40);
    buf_printf(&out, ",\"usage\":{\"prompt\":40,\"completion\":%zu}",
               tokens << happens(run, side, DOUBLE_TOKENS));
    json_open_array(&out, "choices");
    if (failures < MAX_ATTEMPTS)
        put_choice(run, side, facts, &out);
    buf_add_text(&out, "]}");
    const json *reply = json_parse(arena, arena_copy(arena, buf_slice(&out)), NULL);
    assert_non_null(reply);
    buf_free(&out);
    run->replies++;
    return reply;
}

static struct facts change_fact(struct run *run, struct facts facts) {
    enum change change = run->scenario.change;
    facts.is_negated ^= change == NEGATION;
    facts.is_no ^= change == ANSWER;
    facts.name += change == NAME;
    if (change == FIGURE)
        facts.small_figure = 2 + (facts.small_figure - 1) % 9;
    if (change == ITEM)
        for (size_t at = roll(&run->seed, facts.item_count--); at < facts.item_count; at++)
            facts.items[at] = facts.items[at + 1];
    return facts;
}

static void tally_result(struct run *run, const struct samples *samples,
                         const struct assessment *assessment) {
    struct arena arena = {0};
    struct buf line = {0};
    buf_printf(&line, "{\"version\":3,\"index\":%d,\"verdict\":\"%s\"", (int)run->tally->requests,
               verdict_name(assessment->verdict));
    json_put_raw(&line, NULL, buf_slice(&assessment->details));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        json_open_array(&line, side_name(side));
        VEC_EACH(reply, &samples->of[side])
            json_put_value(&line, NULL, *reply);
        json_close_array(&line);
    }
    json_close_object(&line);
    assert_true(tally_add(run->tally, json_parse(&arena, buf_slice(&line), NULL)));
    buf_free(&line);
    arena_free(&arena);
}

static void compare_request(struct run *run, bool is_changed) {
    struct arena arena = {0};
    struct samples samples = {0};
    struct assessment assessment = {0};
    bool is_mixed = json_kind(run->subjects) == JSON_ARRAY;
    run->subject = is_mixed ? element_at(run->subjects, roll(&run->seed, SIZE_MAX)) : run->subjects;
    struct facts facts[SIDE_COUNT] = {facts_draw(&run->seed, run->subject)};
    facts[SIDE_NEW] = is_changed ? change_fact(run, facts[SIDE_OLD]) : facts[SIDE_OLD];
    while (!assess(run->assessor, NULL, &samples, &assessment))
        for (enum side side = 0; side < SIDE_COUNT; side++)
            while (samples.of[side].count < assessment.wanted[side])
                VEC_PUSH(&samples.of[side], draw_reply(run, &arena, side, &facts[side]));
    tally_result(run, &samples, &assessment);
    buf_free(&assessment.details);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        alloc_free(samples.of[side].items);
    arena_free(&arena);
}

/* It stops at a flagged request, after which no run is safe, and leaves the rest out of its scope.
 */
static bool is_called_safe(struct run *run) {
    run->assessor = NEW(struct assessor);
    run->assessor->first_round = 1;
    run->assessor->requests = REQUESTS;
    run->tally = NEW(struct tally);
    size_t to_change =
        run->scenario.change >= NEGATION ? run->scenario.percent * REQUESTS / 100 : 0;
    for (size_t left = REQUESTS; left && !run->tally->verdicts[VERDICT_DIFFERS]; left--) {
        bool is_changed = roll(&run->seed, left) < to_change;
        to_change -= is_changed;
        compare_request(run, is_changed);
    }
    run->tally->scope =
        (struct scope){true, run->tally->requests, .thresholds = DEFAULT_THRESHOLDS};
    struct decision decision;
    decision_make(&decision, run->tally);
    bool is_safe = decision_exit_status(&decision) == 0;
    decision_free(&decision);
    alloc_free(run->assessor);
    tally_free(run->tally);
    return is_safe;
}

struct score {
    size_t runs;
    size_t right;
    size_t replies;
};

static bool is_quiet(const struct scenario *scenario) {
    return scenario->change <= TROUBLE_ON_BOTH;
}

static struct score score_of(const json *subject, const struct scenario *scenario, size_t runs) {
    struct score score = {.runs = is_quiet(scenario) ? QUIET_RUNS_FACTOR * runs : runs};
    uint64_t seed =
        hash_quick(hash_quick(0, json_raw(json_get(subject, "name"))), slice_of(scenario->name));
    for (size_t at = 0; at < score.runs; at++) {
        struct run run = {roll(&seed, SIZE_MAX), subject, NULL, *scenario, .replies = 0};
        score.right += is_called_safe(&run) == is_quiet(scenario);
        score.replies += run.replies;
    }
    return score;
}

/* Makes the runs of one cell of the table, prints it, and adds it to the total. */
static void add_cell(struct score *total, const json *subject, const struct scenario *scenario,
                     size_t runs) {
    struct score score = score_of(subject, scenario, runs);
    struct slice name = json_kind(subject) == JSON_ARRAY ? S("All in one run")
                                                         : json_escaped(json_get(subject, "name"));
    print_message("%.*s\t%s\t%zu\t%zu\t%.2f\n", SLICE_ARGS(name), scenario->name, score.right,
                  score.runs, (double)score.replies / (double)(score.runs * REQUESTS));
    *total = (struct score){total->runs + score.runs, total->right + score.right,
                            total->replies + score.replies};
}

TEST(runs_are_called_safe_only_if_nothing_changed) {
    const char *asked = getenv("C2R_SIMULATION_RUNS");
    struct buf text = {0};
    struct arena arena = {0};
    assert_true(file_read("tests/simulation/subjects.json", SIZE_MAX, &text));
    const json *subjects = json_parse(&arena, buf_slice(&text), NULL);
    struct score totals[2] = {0}; /* of runs with a change, and of quiet ones */
    size_t runs = asked ? strtoul(asked, NULL, 10) : 1;
    size_t turn = 0;
    for (const struct scenario *scenario = SCENARIOS; scenario < SCENARIOS + COUNT_OF(SCENARIOS);
         scenario++, turn++) {
        size_t place = 0;
        JSON_EACH(subject, subjects) {
            if (!asked && !is_quiet(scenario) && (place++ + turn) % 3)
                continue; /* the quick version takes the subjects in turns */
            add_cell(&totals[is_quiet(scenario)], subject, scenario, runs);
        }
        add_cell(&totals[is_quiet(scenario)], subjects, scenario, runs);
    }
    for (size_t at = 0; at < COUNT_OF(totals); at++)
        assert_in_range(totals[at].right * 100, totals[at].runs * 95, totals[at].runs * 100);
    assert_in_range(totals[true].replies, totals[true].runs * REQUESTS,
                    totals[true].runs * REQUESTS * 6 - 1);
    arena_free(&arena);
    buf_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_are_called_safe_only_if_nothing_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
