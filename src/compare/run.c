#include "compare/run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { MOST_OUTAGES = 20, TICK = 100 * MILLISECOND };

/* NULL, with the reason in `problem`, if the item is no request. */
static struct trial *trial_for(const struct run *run, const struct request_item *item,
                               struct api_error *problem) {
    if (item->problem) {
        api_error_set(problem, 400, NULL, "%s", item->problem);
        return NULL;
    }
    struct buf body = {0};
    struct chat_request request;
    struct trial *trial = NULL;
    buf_add(&body, item->text);
    if (chat_request_parse(&request, &body, problem)) {
        struct errand errands[SIDE_COUNT];
        run->options->route(run->options->context, &request, errands);
        trial = trial_new(errands);
        trial->line = item->line;
        trial->index = item->number - 1;
        buf_add(&trial->id, item->id);
    }
    chat_request_free(&request);
    return trial;
}

static bool is_past_limit(const struct run *run, size_t requests) {
    return run->options->limit && requests >= run->options->limit;
}

static void add_to_plan(struct run *run, const struct trial *trial, bool is_judged) {
    run->requests++;
    if (is_judged) {
        run->judged++;
    } else if (trial->culprit.size) {
        run->to_skip++;
    } else {
        size_t samples = run->options->samples;
        size_t calls_a_pair = 1 + trial_calls_a_reply(trial, SIDE_NEW);
        run->fewest_calls += samples * calls_a_pair + 1;
        run->most_calls += judge_most_replies(samples) / SIDE_COUNT * calls_a_pair;
    }
}

/* Counts what there is to do, and checks that earlier results are of these very requests. */
static bool survey(struct run *run, struct request_file *file) {
    size_t matched = 0;
    size_t changed_line = 0;
    struct api_error problem = {0};
    for (struct request_item item; !changed_line && request_file_next(file, &item);) {
        bool counts = !is_past_limit(run, run->requests);
        if (!counts && matched == run->ledger.earlier)
            break;
        uint64_t earlier = ledger_earlier(&run->ledger, item.number - 1);
        struct trial *trial = trial_for(run, &item, &problem);
        matched += earlier != 0;
        if (earlier && (!trial || trial->fingerprint != earlier)) {
            changed_line = item.line;
        } else if (counts && trial) {
            add_to_plan(run, trial, earlier != 0);
        } else if (counts) {
            run->bad_lines++;
            run->options->bad_line(run->options->context, item.line, buf_text(&problem.message));
        }
        if (trial)
            trial_free(trial);
    }
    api_error_free(&problem);
    if (!changed_line && matched == run->ledger.earlier)
        return true;
    buf_printf(&run->error, "%s is of another input or other upstreams (",
               run->ledger.results.path);
    if (changed_line)
        buf_printf(&run->error, "line %zu has changed", changed_line);
    else
        buf_add_text(&run->error, "the input is shorter now");
    buf_add_text(&run->error, "); use another folder");
    return false;
}

static bool copy_stream(int from, int to) {
    char block[64 * 1024];
    ssize_t got;
    while ((got = read(from, block, sizeof block)) > 0)
        if (!file_write_all(to, (struct slice){block, (size_t)got}))
            return false;
    return got == 0;
}

/* The input is read twice, which a pipe cannot be. */
static bool spool(const char *input, const char *path, struct buf *error) {
    int from = strcmp(input, "-") == 0 ? dup(STDIN_FILENO) : open(input, O_RDONLY | O_CLOEXEC);
    int to = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool ok = from >= 0 && to >= 0 && copy_stream(from, to);
    if (!ok)
        buf_printf(error, "cannot copy %s to %s: %s", input, path, strerror(errno));
    close(from);
    close(to);
    return ok;
}

static bool plan_from(struct run *run, const char *path) {
    struct request_file *first_pass = request_file_open(path, &run->error);
    if (!first_pass)
        return false;
    bool ok = survey(run, first_pass);
    request_file_close(first_pass);
    run->unread = run->requests - run->judged;
    return ok && (run->input = request_file_open(path, &run->error));
}

bool run_plan(struct run *run, const struct run_options *options) {
    *run = (struct run){.options = options};
    struct stat status = {.st_mode = S_IFIFO};
    if (strcmp(options->input, "-") != 0 && stat(options->input, &status) != 0) {
        buf_printf(&run->error, "cannot read %s: %s", options->input, strerror(errno));
        return false;
    }
    if (!ledger_open(&run->ledger, options->out, options->retry_failed, &run->error))
        return false;
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
        return plan_from(run, options->input);
    struct buf copy = {0};
    buf_printf(&copy, "%s/piped-input.tmp", options->out);
    bool ok =
        spool(options->input, buf_text(&copy), &run->error) && plan_from(run, buf_text(&copy));
    unlink(buf_text(&copy));
    buf_free(&copy);
    return ok;
}

static struct loop *loop_of(const struct run *run) {
    return pool_loop(run->bench.pool);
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
        struct trial *trial =
            ledger_earlier(&run->ledger, item.number - 1) ? NULL : trial_for(run, &item, &problem);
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
    } else if (!ledger_add_result(&run->ledger, trial, &error)) {
        note_breakage(run, &error);
    } else {
        run->judged++;
        run->outages = is_outage(trial) ? run->outages + 1 : 0;
        if (run->outages >= MOST_OUTAGES && run->unread)
            halt(run, RUN_OUTAGE);
    }
    trial_free(trial);
    start_trials(run);
}

static void on_signal(void *context, int fd, uint32_t events) {
    struct run *run = context;
    struct signalfd_siginfo info;
    (void)events;
    if (read(fd, &info, sizeof info) != sizeof info)
        return;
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
    run->bench = (struct bench){.pool = pool_new(loop, &run->options->pool),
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
    pool_free(run->bench.pool);
}

void run_execute(struct run *run) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    struct loop *loop = fd < 0 ? NULL : loop_new();
    if (loop && loop_watch(loop, fd, EPOLLIN, on_signal, run)) {
        drive(run, loop);
    } else {
        buf_printf(&run->error, "cannot start: %s", strerror(errno));
        run->stop = RUN_BROKEN;
    }
    if (loop)
        loop_free(loop);
    close(fd);
    ledger_settle(&run->ledger);
}

void run_free(struct run *run) {
    if (run->input)
        request_file_close(run->input);
    ledger_close(&run->ledger);
    buf_free(&run->failure);
    buf_free(&run->error);
}
