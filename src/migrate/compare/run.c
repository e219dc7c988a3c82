#include "migrate/compare/run.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"

enum { MAX_OUTAGES = 20, TICK = 100 * MILLISECOND };

static struct loop *loop_of(const struct run *run) {
    return run->runner.transport->loop;
}

static void halt(struct run *run, enum run_stop stop) {
    run->stop = MAX(run->stop, stop);
    runner_halt(&run->runner);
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
        struct comparison *comparison = results_store_earlier(&run->store, item.number - 1)
                                            ? NULL
                                            : comparison_for_item(run->options, &item, &problem);
        if (!comparison)
            continue;
        run->unread--;
        results_store_restore(&run->store, comparison);
        comparison_start(comparison, &run->runner);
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

/* Frees `why`. Only the first such message is kept. */
static void halt_on_write_error(struct run *run, struct buf *why) {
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
        halt_on_write_error(run, &why);
    if (json_is_true(json_get(reply, "ok")))
        return;
    struct arena arena = {0};
    struct slice message = json_text(&arena, json_get(json_get(reply, "error"), "message"));
    buf_clear(&run->failure);
    buf_printf(&run->failure, "line %zu, %s endpoint, status %d: %.*s", comparison->line,
               side_name(party), (int)json_int(json_get(reply, "status"), 0), SLICE_ARGS(message));
    arena_free(&arena);
}

/* Whether both sides failed for a reason that has nothing to do with this request. */
static bool is_outage(const struct comparison *comparison) {
    if (comparison->assessment.verdict != VERDICT_BOTH_FAIL)
        return false;
    int64_t status = json_int(json_get(comparison->samples.of[SIDE_OLD].items[0], "status"), 0);
    return status == 401 || status == 429 || status >= 500;
}

static void on_comparison_end(void *context, struct comparison *comparison, bool assessed) {
    struct run *run = context;
    struct buf why = {0};
    if (!assessed) {
        run->store.has_unassessed = true;
    } else if (!results_store_add_result(&run->store, comparison, &why)) {
        halt_on_write_error(run, &why);
    } else {
        run->assessed++;
        run->outages = is_outage(comparison) ? run->outages + 1 : 0;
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
    run->runner = (struct runner){run->options->samples,
                                  run->plan.requests,
                                  run->options->judge,
                                  run->options->judge_model,
                                  &events,
                                  .context = run};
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

/* It is written before any call, so that a run which crashes is seen to be unfinished. */
static bool write_scope(struct run *run) {
    run->scope = (struct scope){.is_known = true,
                                .entries = run->plan.entries,
                                .unreadable = run->plan.bad_lines,
                                .beyond_limit = run->plan.beyond_limit,
                                .asks_judge = run->options->judge != NULL,
                                .thresholds = run->options->thresholds};
    struct buf path = {0};
    buf_printf(&path, "%s/" SCOPE_NAME, run->options->out);
    bool ok = scope_write(&run->scope, buf_text(&path), &run->why);
    buf_free(&path);
    return ok;
}

void run_execute(struct run *run) {
    if (!write_scope(run)) {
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
    buf_free(&run->failure);
    buf_free(&run->why);
}
