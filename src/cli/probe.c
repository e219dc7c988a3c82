#include <stdio.h>

#include "cli/command.h"
#include "migrate/probe/output.h"

struct options {
    const char *model;
    size_t max_tokens;
    struct text_list skip;
    bool json;
};

static const struct option_spec option_specs[] = {
    OPTION(struct options, model, "model", text, NULL,
           "The model to probe, as the application names it", .value = "NAME"),
    OPTION(struct options, max_tokens, "max-tokens", count, "1500",
           "Token limit of each reply, reasoning included", .min = 32, .max = 1000000),
    OPTION(struct options, skip, "skip", list, NULL,
           "Features to leave out, separated by commas, such as image,logit-bias"),
    OPTION(struct options, json, "json", flag, NULL, "Print JSON"),
    {0},
};

static const struct syntax syntax = {
    .name = "probe",
    .about =
        "Sends about 20 tiny requests to one model, as the proxy would, and says which features "
        "work, are emulated, take the Chat endpoint, are ignored or fail, and what to do about "
        "each, and when the model is shut down. This spends tokens, with the key in "
        "C2R_UPSTREAM_KEY or else OPENAI_API_KEY; it "
        "first says how many at most.\n"
        "Exits with 1 if a feature fails, and with 2 if it could not probe, as with a wrong "
        "key, model or URL.",
    .options = option_specs,
    .shared = (const char *const[]){UPSTREAM_OPTIONS, NULL},
};

static void print_result(const struct probe_result *result) {
    struct buf text = {0};
    probe_print_result(result, &text);
    print_and_free(stdout, &text);
    fflush(stdout);
}

static int run(struct probe *probe, bool as_json, struct buf *why) {
    struct buf text = {0};
    probe_print_plan(probe, &text);
    buf_add_text(&text, as_json ? "" : "\n");
    print_and_free(as_json ? stderr : stdout, &text);
    fflush(stdout);
    upstream_init();
    bool finished = probe_run(probe, why);
    if (as_json)
        probe_put_json(probe, finished ? NULL : buf_text(why), &text);
    if (!as_json && finished)
        probe_print_totals(probe, &text);
    if (!as_json)
        probe_print_shutdowns(probe, &text);
    print_and_free(stdout, &text);
    return finish_output(!finished ? EXIT_TROUBLE : probe->counts[PROBE_FAILS] ? EXIT_FINDINGS : 0);
}

static int probe(struct invocation *invocation) {
    const struct options *options = invocation->options;
    if (!options->model)
        return complain("probe needs --model NAME, the model to try");
    struct config config = without_client_keys(invocation->config);
    struct probe probe = {{&config, options->model, .max_tokens = options->max_tokens},
                          options->skip,
                          .on_result = options->json ? NULL : print_result};
    int status = EXIT_TROUBLE;
    if (read_own_key(invocation, &probe.options.own_key) && probe_prepare(&probe, &invocation->why))
        status = run(&probe, options->json, &invocation->why);
    probe_free(&probe);
    return status;
}

const struct command probe_command = {
    &syntax, "Try each feature on one model of the upstream, and say what works", probe,
    sizeof(struct options)};
