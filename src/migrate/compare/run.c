#include "migrate/compare/run.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "migrate/compare/reply.h"

enum { MAX_OUTAGES = 20, FAILURES_TO_GIVE_UP = 5, TICK = 100 * MILLISECOND };

/* Whether an old model, or the judge, has answered at all in this run, and how often it has
 * failed. */
struct model_record {
    bool has_answered;
    size_t failures;
};

static struct model_record *record_of(struct run *run, size_t party,
                                      const struct comparison *comparison) {
    struct slice name = party == JUDGE ? S("") : comparison->models[party];
    struct model_record *record = map_find(run->models, party, name);
    return record ? record
                  : map_insert(&run->models, &run->arena, party, arena_copy(&run->arena, name),
                               sizeof *record);
}

static bool is_gone(const struct model_record *record) {
    return !record->has_answered && record->failures >= FAILURES_TO_GIVE_UP;
}

static struct loop *loop_of(const struct run *run) {
    return run->runner.transport->loop;
}

static void halt(struct run *run, enum run_stop stop) {
    run->stop = MAX(run->stop, stop);
    runner_halt(&run->runner);
}

/* A recorded reply is used only if the old model does not answer. If the old model is gone and
 * nothing was recorded, the request is not sent, since the new reply would be paid for in vain. */
static void start_comparison(struct run *run, struct comparison *comparison) {
    const struct model_record *old_model = record_of(run, SIDE_OLD, comparison);
    results_store_restore(&run->store, comparison);
    comparison->has_earlier_reply = comparison->samples.of[SIDE_OLD].count > 0;
    if (old_model->has_answered)
        comparison->recording = S("");
    if (is_gone(old_model) && !comparison->has_earlier_reply) {
        if (!comparison->recording.size) {
            run->unsent++;
            run->store.has_unassessed = true;
            comparison_free(comparison);
            return;
        }
        comparison_add_reply(comparison, SIDE_OLD, comparison->recording);
    }
    comparison_start(comparison, &run->runner);
}

static void start_comparisons(struct run *run) {
    struct api_error problem = {0};
    for (struct request_item item;
         !run->stop && run->unread && run->runner.running < run->options->concurrency;) {
        if (!request_file_next(run->input, &item)) {
            buf_printf(&run->why, "%s changed during the run", run->options->input);
            halt(run, RUN_BROKEN);
            break;
        }
        const struct earlier *earlier = results_store_earlier(&run->store, item.number - 1);
        struct comparison *comparison = earlier && !earlier->is_pending
                                            ? NULL
                                            : comparison_for_item(run->options, &item, &problem);
        if (!comparison)
            continue;
        run->unread--;
        start_comparison(run, comparison);
    }
    api_error_free(&problem);
    if (!run->runner.running)
        loop_stop(loop_of(run));
}

static bool may_call(void *context, size_t calls) {
    struct run *run = context;
    if (run->options->token_budget && run->store.tokens >= run->options->token_budget) {
        halt(run, RUN_BUDGET_SPENT);
        return false;
    }
    run->calls += calls;
    return true;
}

/* Stops the run with the message in `why`, and frees `why`. Only the first message is kept. */
static void halt_on_error(struct run *run, struct buf *why) {
    if (!run->why.size)
        buf_add(&run->why, buf_slice(why));
    buf_free(why);
    run->store.has_unassessed = true;
    halt(run, RUN_BROKEN);
}

static void on_reply(void *context, const struct comparison *comparison, size_t party,
                     const json *reply) {
    struct run *run = context;
    struct buf why = {0};
    if (!results_store_add_reply(&run->store, comparison, party, reply, &why))
        halt_on_error(run, &why);
    if (party != SIDE_NEW)
        record_of(run, party, comparison)->has_answered |=
            reply_is_ok(reply) && !reply_is_recorded(reply);
    if (reply_is_ok(reply))
        return;
    struct arena arena = {0};
    struct slice message = json_text(&arena, json_get(json_get(reply, "error"), "message"));
    buf_clear(&run->failure);
    buf_printf(&run->failure, "line %zu, %s endpoint, status %d: %.*s", comparison->line,
               side_name(party), (int)json_int(json_get(reply, "status"), 0), SLICE_ARGS(message));
    arena_free(&arena);
    if (party == SIDE_OLD)
        buf_set(&run->old_failure, buf_slice(&run->failure));
    if (party != JUDGE)
        return;
    record_of(run, JUDGE, comparison)->failures++;
    if (is_gone(record_of(run, JUDGE, comparison))) {
        buf_printf(&why, "the judge %s does not answer (%s)", run->options->grading.judge,
                   buf_text(&run->failure));
        halt_on_error(run, &why);
    }
}

static int64_t old_status(const struct comparison *comparison) {
    return json_int(json_get(comparison->samples.of[SIDE_OLD].items[0], "status"), 0);
}

/* Whether both sides failed for a reason that has nothing to do with this request. */
static bool is_outage(const struct comparison *comparison) {
    if (comparison->assessment.verdict != VERDICT_BOTH_FAIL)
        return false;
    int64_t status = old_status(comparison);
    return status == 401 || status == 429 || status >= 500;
}

static bool lacks_old_model(const struct comparison *comparison) {
    enum verdict verdict = comparison->assessment.verdict;
    return samples_are_recorded(&comparison->samples) || verdict == VERDICT_OLD_FAILS ||
           (verdict == VERDICT_BOTH_FAIL &&
            (old_status(comparison) == 404 || old_status(comparison) == 410));
}

static void on_comparison_end(void *context, struct comparison *comparison, bool assessed) {
    struct run *run = context;
    struct buf why = {0};
    if (comparison->grade.failure.size) {
        buf_printf(&why, "on line %zu, the grader `%s` %s", comparison->line,
                   run->options->grading.grader, buf_text(&comparison->grade.failure));
        halt_on_error(run, &why);
    } else if (!assessed) {
        run->store.has_unassessed = true;
    } else if (!results_store_add_result(&run->store, comparison, &why)) {
        halt_on_error(run, &why);
    } else {
        run->assessed++;
        if (!comparison
                 ->has_earlier_reply) { /* stored failures say nothing about the servers now */
            record_of(run, SIDE_OLD, comparison)->failures += lacks_old_model(comparison);
            run->outages = is_outage(comparison) ? run->outages + 1 : 0;
        }
        if (run->outages >= MAX_OUTAGES && run->unread)
            halt(run, RUN_OUTAGE);
    }
    comparison_free(comparison);
    start_comparisons(run);
}

static void on_signal(void *context, int signal) {
    (void)signal;
    struct run *run = context;
    if (run->give_up_at)
        loop_stop(loop_of(run));
    run->give_up_at = run->options->grace ? clock_now() + run->options->grace : INT64_MAX;
    halt(run, RUN_INTERRUPTED);
}

static void tick(void *context) {
    struct run *run = context;
    if (run->give_up_at && clock_now() >= run->give_up_at)
        loop_stop(loop_of(run));
    run->options->tick(run->options->context);
    timer_set(loop_of(run), &run->ticker, clock_now() + TICK);
}

static void drive(struct run *run, struct loop *loop) {
    static const struct runner_events events = {may_call, on_reply, on_comparison_end};
    run->runner =
        (struct runner){run->options->samples, run->plan.requests, &events, .context = run};
    runner_open(&run->runner, loop, &run->options->pool);
    run->ticker = (struct timer){.run = tick, .context = run};
    tick(run);
    start_comparisons(run);
    if (run->runner.running)
        loop_run(loop);
    run->store.has_unassessed |= run->runner.running > 0;
    timer_cancel(loop, &run->ticker);
    runner_close(&run->runner);
}

bool run_open(struct run *run, const struct run_options *options, struct buf *why) {
    *run = (struct run){.options = options};
    /* Checked first, so that a mistyped name does not leave an empty folder behind. */
    if (strcmp(options->input, "-") != 0 && access(options->input, F_OK) != 0)
        return explain(why, "cannot read %s: %s", options->input, strerror(errno));
    if (!results_store_open(&run->store, options->out, options->retry_failed, why))
        return false;
    run->input = plan_make(&run->plan, options, &run->store, why);
    run->assessed = run->plan.assessed;
    run->unread = run->plan.requests - run->assessed;
    return run->input != NULL;
}

/* Writes run.json, which holds the size of the input. This is done before any call, so that after a
 * crash `report` can tell that results are missing. */
static bool write_scope(struct run *run) {
    run->scope = (struct scope){.is_known = true,
                                .entries = run->plan.entries,
                                .unreadable = run->plan.bad_lines,
                                .beyond_limit = run->plan.beyond_limit,
                                .prices = run->options->prices,
                                .thresholds = run->options->thresholds};
    struct buf path = {0};
    buf_printf(&path, "%s/" SCOPE_NAME, run->options->out);
    bool ok = scope_write(&run->scope, buf_text(&path), &run->why);
    buf_free(&path);
    return ok;
}

void run_execute(struct run *run) {
    if (!write_scope(run) ||
        (run->plan.to_regrade && !results_store_reopen(&run->store, &run->why))) {
        run->stop = RUN_BROKEN;
        return;
    }
    static const int signals[] = {SIGINT, SIGTERM, 0};
    struct loop *loop = loop_new();
    if (loop && loop_watch_signals(loop, signals, on_signal, run)) {
        drive(run, loop);
    } else {
        buf_printf(&run->why, "cannot start: %s", strerror(errno));
        run->stop = RUN_BROKEN;
    }
    if (loop)
        loop_free(loop);
    results_store_finish(&run->store);
}

void run_free(struct run *run) {
    if (run->input)
        request_file_close(run->input);
    results_store_close(&run->store);
    arena_free(&run->arena);
    buf_free(&run->old_failure);
    buf_free(&run->failure);
    buf_free(&run->why);
}
