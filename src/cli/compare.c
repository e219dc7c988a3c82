#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/invocation.h"
#include "cli/progress.h"
#include "report/report.h"
#include "report/summary.h"

enum { EXIT_INTERRUPTED = 128 + SIGINT, MOST_BAD_LINES_SHOWN = 100 };

/* At a terminal, somebody can press Ctrl-C again; elsewhere the wait must end by itself. */
static const int64_t UNATTENDED_GRACE = 5 * SECOND;

struct wishes {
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
    struct wishes wishes;
    struct invocation call;
    const char *input;
    const char *openai_key;
    bool on_terminal;
    struct run run;
};

static const struct option_spec options[] = {
    OPTION(struct wishes, out, "out", text, NULL,
           "Folder for results.jsonl and report.html. A run that it holds is resumed",
           .value = "DIR"),
    OPTION(struct wishes, old, "old", endpoint, NULL,
           "Base URL of the old Chat endpoint, if it is not the upstream's"),
    OPTION(struct wishes, old_key, "old-key", key, NULL,
           "Key for the old endpoint. Another origin than the upstream gets no other key"),
    OPTION(struct wishes, limit, "limit", count, NULL, "Compare only the first so many requests",
           .least = 1),
    OPTION(struct wishes, token_budget, "token-budget", count, NULL,
           "Start no call once the runs in this folder have used so many tokens", .least = 1),
    OPTION(struct wishes, concurrency, "concurrency", count, "4", "Calls at once", .least = 1,
           .most = 256),
    OPTION(struct wishes, samples, "samples", count, "1",
           "Replies to take from the new endpoint before judging; the old one gives one more",
           .least = 1, .most = LARGEST_FIRST_ROUND),
    OPTION(struct wishes, retry_failed, "retry-failed", flag, NULL,
           "When resuming, send again the requests that failed on either side"),
    OPTION(struct wishes, dry_run, "dry-run", flag, NULL,
           "Say how many calls it would take, and make none"),
    {0},
};

static const struct syntax syntax = {
    .name = "compare",
    .arguments = "FILE --out DIR",
    .least_arguments = 1,
    .most_arguments = 1,
    .about = "Sends each Chat request in FILE (- for standard input) to the old endpoint twice and "
             "through the translation once, and reports what differs by more than the old "
             "endpoint differs from itself. Suspects are sampled again. It spends tokens, with "
             "the key in C2R_UPSTREAM_KEY or else OPENAI_API_KEY.\n"
             "Exits with 1 if a request differs or fails only on the new endpoint, and with 2 if "
             "it could not compare.",
    .options = options,
    .shared = (const char *const[]){UPSTREAM_OPTIONS, "on-loss", "stop-wait", NULL},
};

static void set_up_errand(struct errand *errand, const struct comparison *comparison,
                          const struct destination *to, const struct chat_request *request) {
    const char *key = to->key;
    if (!key && to->credential == CREDENTIAL_CLIENTS)
        key = comparison->openai_key;
    struct headers headers = {0};
    struct buf bearer = {0};
    if (key) {
        buf_printf(&bearer, "Bearer %s", key);
        headers_add(&headers, S("Authorization"), buf_slice(&bearer));
    }
    buf_free(&bearer);
    const struct config *config = comparison->call.config;
    const struct bridge_options bridge = {.loss = to->loss,
                                          .form = to->form,
                                          .stop_wait = config->stop_wait,
                                          .max_reply = config->max_reply};
    errand_init(
        errand,
        &(struct bridge_call){.options = &bridge, .endpoint = to->endpoint, .headers = &headers},
        request);
    headers_free(&headers);
}

/* The old side gets the request as the application sends it today; the new side gets it as the
 * proxy would send it, rules and all. */
static void route(void *context, struct chat_request *request, struct errand errands[SIDE_COUNT]) {
    const struct comparison *comparison = context;
    const struct wishes *wishes = &comparison->wishes;
    /* Client keys are for the proxy's callers, and must not hold OPENAI_API_KEY back. */
    struct config keyless = *comparison->call.config;
    keyless.client_keys.count = 0;
    const struct config *config = &keyless;
    struct destination old = rule_destination(config, NULL);
    if (wishes->old.origin[0]) {
        if (strcmp(wishes->old.origin, config->upstream.origin) != 0)
            old = (struct destination){.credential = CREDENTIAL_NONE};
        old.endpoint = &wishes->old;
    }
    if (wishes->old_key)
        old.key = wishes->old_key;
    set_up_errand(&errands[SIDE_OLD], comparison, &old, request);

    const struct rule *rule = rule_find(config, chat_request_model(request));
    struct destination new = rule_destination(config, rule);
    rule_apply(rule, request);
    set_up_errand(&errands[SIDE_NEW], comparison, &new, request);
}

static void report_bad_line(void *context, size_t line, const char *problem) {
    const struct comparison *comparison = context;
    if (comparison->run.bad_lines <= MOST_BAD_LINES_SHOWN)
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
    if (comparison->wishes.dry_run)
        return 0;
    upstream_init();
    run_execute(run);
    if (comparison->on_terminal)
        progress_clear();
    return conclude(run);
}

static int compare(struct comparison *comparison) {
    const struct wishes *wishes = &comparison->wishes;
    const struct config *config = comparison->call.config;
    const struct run_options run_options = {
        .input = comparison->input,
        .out = wishes->out,
        .limit = wishes->limit,
        .token_budget = wishes->token_budget,
        .concurrency = wishes->concurrency,
        .samples = wishes->samples,
        .retry_failed = wishes->retry_failed,
        .grace = comparison->on_terminal ? 0 : UNATTENDED_GRACE,
        .pool = {.ca_file = config->ca_file,
                 .connect_timeout = config->connect_timeout,
                 .idle_timeout = config->idle_timeout,
                 .keep_idle = config->keep_idle},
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
    if (!invocation_start(&comparison.call, &syntax, argc, argv, &comparison.wishes))
        return comparison.call.status;
    comparison.input = comparison.call.arguments.items[0];
    struct buf why = {0};
    int status;
    if (!comparison.wishes.out)
        status = complain("compare needs --out DIR, the folder for its results");
    else if (comparison.wishes.dry_run && comparison.wishes.retry_failed)
        status = complain("--retry-failed removes results, so it cannot go with --dry-run");
    else if (!read_openai_key(&comparison, &why))
        status = complain("OPENAI_API_KEY: %s", buf_text(&why));
    else
        status = compare(&comparison);
    buf_free(&why);
    invocation_free(&comparison.call);
    return status;
}
