#include "migrate/compare/run.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "migrate/compare/plan.h"

enum { MAX_OUTAGES = 20, TICK = 100 * MILLISECOND };

static struct loop *loop_of(const struct run *run) {
    return run->bench.transport->loop;
}

static void halt(struct run *run, enum run_stop why) {
    run->stop = MAX(run->stop, why);
    bench_halt(&run->bench);
}

static void start_trials(struct run *run) {
    struct api_error problem = {0};
    for (struct request_item item;
         !run->stop && run->unread && run->bench.running < run->options->concurrency;) {
        if (!request_file_next(run->input, &item)) {
            buf_printf(&run->error, "%s changed during the run", run->options->input);
            halt(run, RUN_BROKEN);
            break;
        }
        struct trial *trial = ledger_earlier(&run->ledger, item.number - 1)
                                  ? NULL
                                  : run_trial_for(run, &item, &problem);
        if (!trial)
            continue;
        run->unread--;
        ledger_restore(&run->ledger, trial);
        trial_start(trial, &run->bench);
    }
    api_error_free(&problem);
    if (!run->bench.running)
        loop_stop(loop_of(run));
}

static bool may_call(void *context, size_t calls) {
    struct run *run = context;
    if (run->options->token_budget && run->ledger.tokens >= run->options->token_budget) {
        halt(run, RUN_BUDGET_SPENT);
        return false;
    }
    run->calls += calls;
    return true;
}

/* Takes the message of a write that failed, and keeps the first. */
static void note_breakage(struct run *run, struct buf *error) {
    if (!run->error.size)
        buf_add(&run->error, buf_slice(error));
    buf_free(error);
    run->ledger.owes = true;
    halt(run, RUN_BROKEN);
}

static void on_reply(void *context, const struct trial *trial, enum side side, const json *reply) {
    struct run *run = context;
    struct buf error = {0};
    if (!ledger_add_reply(&run->ledger, trial, side, reply, &error))
        note_breakage(run, &error);
    if (json_is_true(json_get(reply, "ok")))
        return;
    struct arena arena = {0};
    struct slice message = json_text(&arena, json_get(json_get(reply, "error"), "message"));
    buf_clear(&run->failure);
    buf_printf(&run->failure, "line %zu, %s endpoint, status %d: %.*s", trial->line,
               side_name(side), (int)json_int(json_get(reply, "status"), 0), SLICE_ARGS(message));
    arena_free(&arena);
}

/* Whether both sides failed for a reason that is not the request's. */
static bool is_outage(const struct trial *trial) {
    if (trial->judgement.verdict != VERDICT_BOTH_FAIL)
        return false;
    int64_t status = json_int(json_get(trial->samples.of[SIDE_OLD].items[0], "status"), 0);
    return status == 401 || status == 429 || status >= 500;
}

static void on_trial_end(void *context, struct trial *trial, bool judged) {
    struct run *run = context;
    struct buf error = {0};
    if (!judged) {
        run->ledger.owes = true;
        run->ledger.tally->cut_short += trial->judgement.wanted[SIDE_NEW] > run->options->samples;
    } else if (!ledger_add_result(&run->ledger, trial, &error)) {
        note_breakage(run, &error);
    } else {
        run->judged++;
        run->outages = is_outage(trial) ? run->outages + 1 : 0;
        if (run->outages >= MAX_OUTAGES && run->unread)
            halt(run, RUN_OUTAGE);
    }
    trial_free(trial);
    start_trials(run);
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
    static const struct bench_events events = {may_call, on_reply, on_trial_end};
    run->bench = (struct bench){.transport = pool_new(loop, &run->options->pool),
                                .first_round = run->options->samples,
                                .events = &events,
                                .context = run};
    list_init(&run->bench.trials);
    run->ticker = (struct timer){.run = tick, .context = run};
    tick(run);
    start_trials(run);
    if (run->bench.running)
        loop_run(loop);
    LIST_EACH(at, &run->bench.trials) {
        run->ledger.owes = true;
        trial_free(OWNER_OF(at, struct trial, link));
    }
    timer_cancel(loop, &run->ticker);
    pool_free(run->bench.transport);
}

void run_execute(struct run *run) {
    static const int signals[] = {SIGINT, SIGTERM, 0};
    struct loop *loop = loop_new();
    if (loop && loop_watch_signals(loop, signals, on_signal, run)) {
        drive(run, loop);
    } else {
        buf_printf(&run->error, "cannot start: %s", strerror(errno));
        run->stop = RUN_BROKEN;
    }
    if (loop)
        loop_free(loop);
    ledger_settle(&run->ledger);
}

void run_free(struct run *run) {
    if (run->input)
        request_file_close(run->input);
    ledger_close(&run->ledger);
    buf_free(&run->failure);
    buf_free(&run->error);
}
