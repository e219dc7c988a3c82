#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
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
    struct endpoint judge_upstream;
    const char *judge_key;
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
           "one more, unless a renamed model is being scored",
           .min = 1, .max = MAX_FIRST_ROUND),
    OPTION(struct options, run.grading.answer, "answer", text, NULL,
           "Compare only this part of each reply with the expected answer in FILE: the first group "
           "of the pattern's last match",
           .value = "REGEX"),
    OPTION(struct options, run.grading.grader, "grader", text, NULL,
           "Score each reply with this shell command. It reads a JSON object with request, reply "
           "and expected, and prints a number from 0 to 1",
           .value = "COMMAND"),
    OPTION(struct options, run.grading.grader_timeout, "grader-timeout", duration, "30s",
           "How long the grader may take for one reply; 0 for no limit"),
    OPTION(struct options, run.grading.judge, "judge", text, NULL,
           "Ask this model whether each new answer is better, worse or a tie. The judge takes two "
           "more calls for each request",
           .value = "MODEL"),
    OPTION(struct options, judge_upstream, "judge-upstream", endpoint, NULL,
           "Base URL at which to ask the judge, instead of where each request's new side goes"),
    OPTION(struct options, judge_key, "judge-key", key, NULL,
           "Key for --judge-upstream. If that URL is on another origin than the upstream, no other "
           "key is ever sent there"),
    OPTION(struct options, run.retry_failed, "retry-failed", flag, NULL,
           "When resuming, send again the requests that failed on either side or did not move"),
    OPTION(struct options, run.sends_unknown_fields, "send-unknown-fields", flag, NULL,
           "Send fields that are not Chat fields and that hold text. Without this option such a "
           "field stops the run, since in a log it may be a caller's address or key"),
    OPTION(struct options, dry_run, "dry-run", flag, NULL,
           "Say how many calls the run would take, and make none"),
    GATE_OPTIONS(struct options),
    {0},
};

static const struct syntax syntax = {
    .name = "compare",
    .arguments = "FILE --out DIR",
    .min_arguments = 1,
    .max_arguments = 1,
    .about =
        "Sends each Chat request in FILE (- for standard input) to the old endpoint and, "
        "translated, to the new one. With one model on both sides, it asks whether the replies "
        "are the same, and sends a request that looks different several more times. If a rule "
        "renames the model, it asks whether the new model is no worse, by the expected answers in "
        "FILE, --grader or --judge. This spends tokens, with the key in "
        "C2R_UPSTREAM_KEY or else OPENAI_API_KEY.\n"
        "Exits with 0 only if it is safe to move, with 1 if it is not, and with 2 "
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

static bool is_at(const struct policy *policy, const struct endpoint *endpoint) {
    return endpoints_share_origin(policy->endpoint, endpoint);
}

/* Points a policy at `place`, the URL from --old or --judge-upstream, with `key` as its key. The
 * config's own key and server name are kept only if they were given for the origin of `place`. If
 * `place` is empty, `key` is used only for the global upstream, and never for a rule's upstream. */
static struct policy redirect(const struct config *config, struct policy policy,
                              const struct endpoint *place, const char *key) {
    if (place->origin[0] && !is_at(&policy, place)) {
        policy = policy_of_side(config, NULL, policy.route);
        if (!is_at(&policy, place)) {
            policy.server = server_at(place);
            policy.credential = CREDENTIAL_NONE;
            policy.key = NULL;
        }
    }
    if (place->origin[0])
        policy.endpoint = place;
    if (key && (place->origin[0] || is_at(&policy, &config->upstream))) {
        policy.credential = CREDENTIAL_HELD;
        policy.key = key;
    }
    return policy;
}

/* The old side gets the request as the application sends it today. The new side gets the request as
 * the proxy would send it, with the model's rule applied. By default the judge is at the new side's
 * upstream. */
static void make_specs(void *context, struct chat_request *request,
                       struct request_spec specs[PARTY_COUNT]) {
    const struct job *job = context;
    const struct options *options = job->options;
    const struct config *config = job->config;
    struct policy old = redirect(config, policy_apply_to(config, request, ROUTE_CHAT),
                                 &options->old, options->old_key);
    /* The old side is not translated, so its loss policy affects only the fingerprint. It is set to
     * the value that earlier versions hashed, so that their runs still resume. */
    old.options.translation.loss = is_at(&old, &config->upstream) ? config->on_loss : LOSS_DEFAULT;
    init_spec(&specs[SIDE_OLD], job, old, request);
    struct policy new = policy_apply_to(config, request, ROUTE_RESPONSES);
    init_spec(&specs[SIDE_NEW], job, new, request);
    if (!options->run.grading.judge)
        return;
    struct policy judge = redirect(config, policy_of_side(config, new.rule, ROUTE_RESPONSES),
                                   &options->judge_upstream, options->judge_key);
    if (judge.server)
        capabilities_add(&judge.options.translation.capabilities,
                         server_capabilities(judge.server));
    init_spec(&specs[JUDGE], job, judge, &(struct chat_request){0});
    /* A deployment in the upstream's URL would answer in place of the model that --judge names. */
    if (!options->judge_upstream.origin[0])
        specs[JUDGE].endpoint.deployment[0] = '\0';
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
    if (report_render(run->store.results.path, tally, buf_text(&page), &why))
        status = gate_conclude(&job->options->gate, tally, true);
    if (why.size)
        complain("%s", buf_text(&why));
    else
        printf("Report: %s\n", buf_text(&page));
    fflush(stdout);
    progress_explain_stop(run);
    tally_free(tally);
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
    if (run->options->model && !run->plan.uses_model)
        return complain_of_unused_model(run->options->input);
    if (run->options->grading.answer && !run->plan.with_answers)
        return complain(
            "--answer needs expected answers, and %s has none: give each line an \"ideal\"",
            run->options->input);
    progress_print_plan(&run->plan);
    if (job->options->dry_run)
        return 0;
    upstream_init();
    run_execute(run);
    if (job->on_terminal)
        progress_clear();
    return conclude(job);
}

static bool prepare_grading(struct options *options, struct buf *why) {
    struct grading *grading = &options->run.grading;
    if (!!grading->answer + !!grading->grader + !!grading->judge > 1)
        return explain(why, "give only one of --answer, --grader and --judge");
    if (options->judge_upstream.origin[0] && !grading->judge)
        return explain(why, "--judge-upstream needs --judge MODEL");
    /* Any file that a grader uses may have been edited, so its scores hold for one run only. */
    if (grading->grader)
        random_fill(&grading->salt, sizeof grading->salt);
    const struct endpoint *judge = &options->judge_upstream;
    if (judge->origin[0])
        grading->salt =
            hash_quick(hash_quick(hash_quick(0, slice_of(judge->origin)), slice_of(judge->path)),
                       slice_of(judge->deployment));
    struct buf cause = {0};
    bool ok = !grading->answer || (grading->answer_pattern = regex_new(grading->answer, &cause)) ||
              explain(why, "--answer: '%s' is not a regular expression: %s", grading->answer,
                      buf_text(&cause));
    buf_free(&cause);
    return ok;
}

static int compare(struct invocation *invocation) {
    struct options *options = invocation->options;
    struct config config = without_client_keys(invocation->config);
    struct job job = {options, &config, .on_terminal = isatty(STDERR_FILENO)};
    if (!options->run.out)
        return complain("compare needs --out DIR, the folder for its results");
    if (options->dry_run && options->run.retry_failed)
        return complain("--retry-failed removes results, so it cannot go with --dry-run");
    if (!read_own_key(invocation, &job.openai_key) || !prepare_grading(options, &invocation->why))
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
    run.prices = options->gate.prices;
    /* With SIGXFSZ ignored, a write past the file size limit just fails, as on a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    bool is_open = run_open(&job.run, &run, &invocation->why) &&
                   gate_spares(&options->gate, run.input, &invocation->why) &&
                   gate_spares(&options->gate, job.run.store.results.path, &invocation->why);
    int status = is_open ? execute(&job) : EXIT_TROUBLE;
    run_free(&job.run);
    regex_free(run.grading.answer_pattern);
    return status;
}

const struct command compare_command = {
    &syntax, "Send a file of requests to both endpoints and compare the answers", compare,
    sizeof(struct options)};
