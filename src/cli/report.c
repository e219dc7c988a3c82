#include "migrate/report/report.h"

#include <stdio.h>

#include "base/utf8.h"
#include "cli/gate.h"

struct options {
    const char *html;
    bool is_gate;
    struct gate_options gate;
};

static const struct option_spec option_specs[] = {
    OPTION(struct options, html, "html", text, NULL,
           "Write the page here, instead of to report.html beside the results", .value = "FILE"),
    OPTION(struct options, is_gate, "gate", flag, NULL,
           "Print the decision, and exit as compare does: with 0 only if it is safe to move"),
    GATE_OPTIONS(struct options),
    {0},
};

static const struct syntax syntax = {
    .name = "report",
    .arguments = "RESULTS",
    .min_arguments = 1,
    .max_arguments = 1,
    .about = "Renders the results of compare or of shadow traffic as one page that works offline, "
             "and prints its path. RESULTS is a results.jsonl or its folder, and may still be "
             "growing. Thresholds that are not given are those of the run.",
    .options = option_specs,
};

static int conclude(const struct options *options, const struct tally *tally, struct slice page) {
    int status = gate_conclude(&options->gate, tally, options->is_gate);
    struct buf printable = {0};
    utf8_add_printable(&printable, page);
    printf("%s%s\n", options->is_gate ? "Report: " : "", buf_text(&printable));
    buf_free(&printable);
    return status < 0 ? EXIT_TROUBLE : options->is_gate ? status : 0;
}

static int report(struct invocation *invocation) {
    const struct options *options = invocation->options;
    const char *given = invocation->arguments.items[0];
    struct buf results = {0};
    struct buf scope = {0};
    struct buf page = {0};
    struct tally *tally = NEW(struct tally);
    tally->scope = scope_read(&invocation->arena, report_path(&scope, given, SCOPE_NAME));
    gate_apply(&options->gate, &tally->scope.thresholds);
    if (options->gate.prices)
        tally->scope.prices = options->gate.prices;
    const char *page_path = options->html ? options->html : report_path(&page, given, REPORT_NAME);
    const char *results_path = report_path(&results, given, NULL);
    bool is_rendered = gate_spares(&options->gate, results_path, &invocation->why) &&
                       report_render(results_path, tally, page_path, &invocation->why);
    int status = is_rendered ? conclude(options, tally, slice_of(page_path)) : EXIT_TROUBLE;
    tally_free(tally);
    buf_free(&results);
    buf_free(&scope);
    buf_free(&page);
    return status;
}

const struct command report_command = {&syntax, "Render a comparison's results as HTML again",
                                       report, sizeof(struct options)};
