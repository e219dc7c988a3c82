#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/gate.h"
#include "cli/progress.h"
#include "migrate/report/report.h"

enum { EXIT_INTERRUPTED = 128 + SIGINT, MAX_BAD_LINES_SHOWN = 100 };

/* How long calls in flight may take after a signal, when there is no terminal at which to press
 * Ctrl-C a second time. */
static const int64_t UNATTENDED_GRACE = 5 * SECOND;

struct options {
    struct run_options run;
    struct endpoint old;
    const char *old_key;
    bool dry_run;
    struct gate_options gate;
};

struct job {
    const struct options *options;
    const struct config *config;
    const char *openai_key;
    bool on_terminal;
    struct run run;
};

static const struct option_spec option_specs[] = {
    OPTION(
        struct options, run.out, "out", text, NULL,
        "Folder for results.jsonl and report.html. If it holds an earlier run, that run is resumed",
        .value = "DIR"),
    OPTION(struct options, old, "old", endpoint, NULL,
           "Base URL of the old Chat endpoint, if it differs from --upstream"),
    OPTION(struct options, old_key, "old-key", key, NULL,
           "Key for the old endpoint. If --old is on another origin than the upstream, no other "
           "key is ever sent there"),
    MODEL_OPTION(struct options, run.model),
    OPTION(struct options, run.limit, "limit", count, NULL,
           "Compare only this many requests, from the start of FILE", .min = 1),
    OPTION(struct options, run.token_budget, "token-budget", count, NULL,
           "Stop making calls once all the runs in the --out folder have used this many tokens",
           .min = 1),
    OPTION(struct options, run.concurrency, "concurrency", count, "4",
           "How many calls to make at a time", .min = 1, .max = 256),
    OPTION(struct options, run.samples, "samples", count, "1",
           "Replies to get from the new endpoint in the first round. The old endpoint is asked for "
           "one more",
           .min = 1, .max = MAX_FIRST_ROUND),
    OPTION(
        struct options, run.judge_model, "judge", text, NULL,
        "Also ask this model, at the upstream, whether unequal answers mean the same. That takes "
        "at least four more calls for each such request",
        .value = "MODEL"),
    OPTION(struct options, run.retry_failed, "retry-failed", flag, NULL,
           "When resuming, send again the requests that failed on either side or did not move"),
    OPTION(struct options, dry_run, "dry-run", flag, NULL,
           "Say how many calls it would take, and make none"),
    GATE_OPTIONS(struct options),
    {0},
};

static const struct syntax syntax = {
    .name = "compare",
    .arguments = "FILE --out DIR",
    .min_arguments = 1,
    .max_arguments = 1,
    .about = "Sends each Chat request in FILE (- for standard input) twice to the old endpoint and "
             "once, translated, to the new one. It reports the requests whose new replies differ "
             "from the old ones by more than the old ones differ from each other. A request that "
             "looks different is sent several more times. This spends tokens, with the key in "
             "C2R_UPSTREAM_KEY or else OPENAI_API_KEY.\n"
             "Exits with 0 only if it is safe to move, with 1 if it found a difference, and with 2 "
             "if there is too little evidence or it could not compare.",
    .options = option_specs,
    .shared = (const char *const[]){UPSTREAM_OPTIONS, NULL},
};

static void init_spec(struct request_spec *spec, const struct job *job, struct policy policy,
                      const struct chat_request *request) {
    /* Where the proxy would forward a client's key, use the key of whoever runs the command. */
    if (policy.credential == CREDENTIAL_CLIENTS)
        policy.key = job->openai_key;
    if (policy.key)
        policy.credential = CREDENTIAL_HELD;
    struct headers headers = {0};
    policy_add_headers(&policy, &(struct headers){0}, &headers);
    request_spec_init(spec, &(struct bridge_params){.policy = policy, .headers = &headers},
                      request);
    headers_free(&headers);
}

/* The old side gets the request as the application sends it today. The new side gets it as the
 * proxy would send it, with its model rule applied. */
static void make_specs(void *context, struct chat_request *request,
                       struct request_spec specs[SIDE_COUNT]) {
    const struct job *job = context;
    const struct options *options = job->options;
    const struct config *config = job->config;
    struct policy old = policy_apply(config, NULL);
    if (options->old.origin[0])
        old.endpoint = &options->old;
    if (strcmp(old.endpoint->origin, config->upstream.origin) != 0) {
        old.credential = CREDENTIAL_NONE;
        old.key = NULL;
        /* Stored results have this in their fingerprints, which must match for a run to resume. */
        old.options.translation.loss = LOSS_DEFAULT;
    }
    if (options->old_key) {
        old.credential = CREDENTIAL_HELD;
        old.key = options->old_key;
    }
    init_spec(&specs[SIDE_OLD], job, old, request);
    init_spec(&specs[SIDE_NEW], job, policy_apply_to(config, request, ROUTE_RESPONSES), request);
}

static void report_bad_line(void *context, size_t line, const char *problem) {
    const struct job *job = context;
    if (job->run.plan.bad_lines <= MAX_BAD_LINES_SHOWN)
        complain("%s: line %zu: %s", job->run.options->input, line, problem);
}

static void draw_progress(void *context) {
    const struct job *job = context;
    if (job->on_terminal)
        progress_draw(&job->run);
}

/* Writes the report, prints the summary and returns the exit status. */
static int conclude(struct job *job) {
    struct run *run = &job->run;
    struct buf page = {0};
    struct buf why = {0};
    struct tally *tally = NEW(struct tally);
    tally->scope = run->scope;
    report_path(&page, run->options->out, REPORT_NAME);
    int status = EXIT_TROUBLE;
    putchar('\n');
    if (!run->store.results.size ||
        report_render(run->store.results.path, tally, buf_text(&page), &why))
        status = gate_conclude(&job->options->gate, tally, true);
    if (why.size)
        complain("%s", buf_text(&why));
    else if (run->store.results.size)
        printf("Report: %s\n", buf_text(&page));
    fflush(stdout);
    progress_explain_stop(run);
    alloc_free(tally);
    buf_free(&page);
    buf_free(&why);
    if (run->stop == RUN_INTERRUPTED)
        return EXIT_INTERRUPTED;
    return status < 0 || run->stop == RUN_BROKEN ? EXIT_TROUBLE : status;
}

static int execute(struct job *job) {
    struct run *run = &job->run;
    if (!run->plan.requests)
        return complain("%s holds no request", run->options->input);
    if (run->options->model && !run->plan.has_examples)
        return complain_of_unused_model(run->options->input);
    progress_print_plan(&run->plan);
    if (job->options->dry_run)
        return 0;
    upstream_init();
    run_execute(run);
    if (job->on_terminal)
        progress_clear();
    return conclude(job);
}

static int compare(struct invocation *invocation) {
    struct options *options = invocation->options;
    struct config config = without_client_keys(invocation->config);
    struct job job = {options, &config, .on_terminal = isatty(STDERR_FILENO)};
    if (!options->run.out)
        return complain("compare needs --out DIR, the folder for its results");
    if (options->dry_run && options->run.retry_failed)
        return complain("--retry-failed removes results, so it cannot go with --dry-run");
    if (!read_own_key(invocation, &job.openai_key))
        return EXIT_TROUBLE;
    struct run_options run = options->run;
    run.input = invocation->arguments.items[0];
    run.grace = job.on_terminal ? 0 : UNATTENDED_GRACE;
    run.pool = policy_pool_options(job.config);
    run.make_specs = make_specs;
    run.bad_line = report_bad_line;
    run.tick = draw_progress;
    run.context = &job;
    run.thresholds = DEFAULT_THRESHOLDS;
    gate_apply(&options->gate, &run.thresholds);
    struct request_spec judge = {0};
    if (run.judge_model) {
        init_spec(&judge, &job, policy_apply(&config, NULL), &(struct chat_request){0});
        run.judge = &judge;
    }
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk */
    bool is_open = run_open(&job.run, &run, &invocation->why) &&
                   gate_spares(&options->gate, run.input, &invocation->why) &&
                   gate_spares(&options->gate, job.run.store.results.path, &invocation->why);
    int status = is_open ? execute(&job) : EXIT_TROUBLE;
    run_free(&job.run);
    request_spec_free(&judge);
    return status;
}

const struct command compare_command = {
    &syntax, "Send a file of requests to both endpoints and compare the answers", compare,
    sizeof(struct options)};
