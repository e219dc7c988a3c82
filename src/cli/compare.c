#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/invocation.h"
#include "cli/progress.h"
#include "migrate/compare/summary.h"
#include "migrate/report/report.h"

enum { EXIT_INTERRUPTED = 128 + SIGINT, MAX_BAD_LINES_SHOWN = 100 };

/* At a terminal, somebody can press Ctrl-C again; elsewhere the wait must end by itself. */
static const int64_t UNATTENDED_GRACE = 5 * SECOND;

struct options {
    const char *out;
    struct endpoint old;
    const char *old_key;
    size_t limit;
    size_t token_budget;
    size_t concurrency;
    size_t samples;
    bool retry_failed;
    bool dry_run;
};

struct comparison {
    struct options options;
    struct invocation call;
    const char *input;
    const char *openai_key;
    bool on_terminal;
    struct run run;
};

static const struct option_spec option_specs[] = {
    OPTION(struct options, out, "out", text, NULL,
           "Folder for results.jsonl and report.html. A run that it holds is resumed",
           .value = "DIR"),
    OPTION(struct options, old, "old", endpoint, NULL,
           "Base URL of the old Chat endpoint, if it is not the upstream's"),
    OPTION(struct options, old_key, "old-key", key, NULL,
           "Key for the old endpoint. Another origin than the upstream gets no other key"),
    OPTION(struct options, limit, "limit", count, NULL, "Compare only the first so many requests",
           .min = 1),
    OPTION(struct options, token_budget, "token-budget", count, NULL,
           "Start no call once the runs in this folder have used so many tokens", .min = 1),
    OPTION(struct options, concurrency, "concurrency", count, "4", "Calls at once", .min = 1,
           .max = 256),
    OPTION(struct options, samples, "samples", count, "1",
           "Replies to take from the new endpoint before judging; the old one gives one more",
           .min = 1, .max = MAX_FIRST_ROUND),
    OPTION(struct options, retry_failed, "retry-failed", flag, NULL,
           "When resuming, send again the requests that failed on either side"),
    OPTION(struct options, dry_run, "dry-run", flag, NULL,
           "Say how many calls it would take, and make none"),
    {0},
};

static const struct syntax syntax = {
    .name = "compare",
    .arguments = "FILE --out DIR",
    .min_arguments = 1,
    .max_arguments = 1,
    .about = "Sends each Chat request in FILE (- for standard input) to the old endpoint twice and "
             "through the translation once, and reports what differs by more than the old "
             "endpoint differs from itself. Suspects are sampled again. It spends tokens, with "
             "the key in C2R_UPSTREAM_KEY or else OPENAI_API_KEY.\n"
             "Exits with 1 if a request differs or fails only on the new endpoint, and with 2 if "
             "it could not compare.",
    .options = option_specs,
    .shared = (const char *const[]){UPSTREAM_OPTIONS, "on-loss", "stop-wait", NULL},
};

static void set_up_errand(struct errand *errand, const struct comparison *comparison,
                          struct policy policy, const struct chat_request *request) {
    if (policy.credential == CREDENTIAL_CLIENTS) /* here, the client is the user */
        policy.key = comparison->openai_key;
    if (policy.key)
        policy.credential = CREDENTIAL_HELD;
    struct headers headers = {0};
    policy_add_headers(&policy, &(struct headers){0}, &headers);
    errand_init(errand, &(struct bridge_params){.policy = policy, .headers = &headers}, request);
    headers_free(&headers);
}

/* The old side gets the request as the application sends it today; the new side gets it as the
 * proxy would send it, rules and all. */
static void route(void *context, struct chat_request *request, struct errand errands[SIDE_COUNT]) {
    const struct comparison *comparison = context;
    const struct options *options = &comparison->options;
    /* Client keys are for the proxy's callers, and must not hold OPENAI_API_KEY back. */
    struct config keyless = *comparison->call.config;
    keyless.client_keys.count = 0;
    const struct config *config = &keyless;
    struct policy old = policy_apply(config, NULL);
    if (options->old.origin[0]) {
        if (strcmp(options->old.origin, config->upstream.origin) != 0)
            old = (struct policy){.credential = CREDENTIAL_NONE,
                                  .options.max_reply = config->max_reply};
        old.endpoint = &options->old;
    }
    if (options->old_key) {
        old.credential = CREDENTIAL_HELD;
        old.key = options->old_key;
    }
    set_up_errand(&errands[SIDE_OLD], comparison, old, request);
    set_up_errand(&errands[SIDE_NEW], comparison, policy_apply(config, request), request);
}

static void report_bad_line(void *context, size_t line, const char *problem) {
    const struct comparison *comparison = context;
    if (comparison->run.bad_lines <= MAX_BAD_LINES_SHOWN)
        complain("%s: line %zu: %s", comparison->input, line, problem);
}

static void draw_progress(void *context) {
    const struct comparison *comparison = context;
    if (comparison->on_terminal)
        progress_draw(&comparison->run);
}

static bool write_report(const char *folder) {
    struct buf results = {0};
    struct buf page = {0};
    struct buf error = {0};
    buf_printf(&results, "%s/" RESULTS_NAME, folder);
    buf_printf(&page, "%s/" REPORT_NAME, folder);
    bool ok = report_render(buf_text(&results), buf_text(&page), &error);
    if (ok)
        printf("Report: %s\n", buf_text(&page));
    else
        complain("%s", buf_text(&error));
    buf_free(&results);
    buf_free(&page);
    buf_free(&error);
    return ok;
}

static int conclude(struct run *run) {
    const struct tally *tally = run->ledger.tally;
    struct buf summary = {0};
    summary_print(tally, &summary);
    printf("\n%s", buf_text(&summary));
    buf_free(&summary);
    bool reported = !run->ledger.results.size || write_report(run->options->out);
    fflush(stdout);
    progress_explain_stop(run);
    if (run->stop == RUN_INTERRUPTED)
        return EXIT_INTERRUPTED;
    if (!reported || run->stop > RUN_BUDGET_SPENT || !tally_compared(tally))
        return EXIT_TROUBLE;
    if (tally_flagged(tally))
        return EXIT_FINDINGS;
    return tally->cut_short ? EXIT_TROUBLE : 0;
}

static int carry_out(struct comparison *comparison) {
    struct run *run = &comparison->run;
    if (!run->requests)
        return complain("%s holds no request", comparison->input);
    progress_print_plan(run);
    if (comparison->options.dry_run)
        return 0;
    upstream_init();
    run_execute(run);
    if (comparison->on_terminal)
        progress_clear();
    return conclude(run);
}

static int compare(struct comparison *comparison) {
    const struct options *options = &comparison->options;
    const struct config *config = comparison->call.config;
    const struct run_options run_options = {
        .input = comparison->input,
        .out = options->out,
        .limit = options->limit,
        .token_budget = options->token_budget,
        .concurrency = options->concurrency,
        .samples = options->samples,
        .retry_failed = options->retry_failed,
        .grace = comparison->on_terminal ? 0 : UNATTENDED_GRACE,
        .pool = policy_pool_options(config),
        .route = route,
        .bad_line = report_bad_line,
        .tick = draw_progress,
        .context = comparison,
    };
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk */
    int status = run_plan(&comparison->run, &run_options)
                     ? carry_out(comparison)
                     : complain("%s", buf_text(&comparison->run.error));
    run_free(&comparison->run);
    return status;
}

static bool read_openai_key(struct comparison *comparison, struct buf *why) {
    struct option_input input = {
        .text = slice_of(getenv("OPENAI_API_KEY")), .arena = &comparison->call.arena, .why = why};
    return !input.text.size || comparison->call.config->upstream_key ||
           option_key.parse(&input, &comparison->openai_key);
}

int command_compare(int argc, char **argv) {
    struct comparison comparison = {.on_terminal = isatty(STDERR_FILENO)};
    if (!invocation_start(&comparison.call, &syntax, argc, argv, &comparison.options))
        return comparison.call.status;
    comparison.input = comparison.call.arguments.items[0];
    struct buf why = {0};
    int status;
    if (!comparison.options.out)
        status = complain("compare needs --out DIR, the folder for its results");
    else if (comparison.options.dry_run && comparison.options.retry_failed)
        status = complain("--retry-failed removes results, so it cannot go with --dry-run");
    else if (!read_openai_key(&comparison, &why))
        status = complain("OPENAI_API_KEY: %s", buf_text(&why));
    else
        status = compare(&comparison);
    buf_free(&why);
    invocation_free(&comparison.call);
    return status;
}
