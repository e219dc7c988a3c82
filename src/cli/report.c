#include "migrate/report/report.h"

#include <stdio.h>

#include "base/utf8.h"
#include "cli/command.h"

struct options {
    const char *html;
};

static const struct option_spec option_specs[] = {
    OPTION(struct options, html, "html", text, NULL,
           "Write the page here, instead of to report.html beside the results", .value = "FILE"),
    {0},
};

static const struct syntax syntax = {
    .name = "report",
    .arguments = "RESULTS",
    .min_arguments = 1,
    .max_arguments = 1,
    .about =
        "Renders the results of compare or of shadow traffic as one page that works offline, "
        "and prints its path. RESULTS is a results.jsonl or its folder, and may still be growing.",
    .options = option_specs,
};

static int report(struct invocation *invocation) {
    const struct options *options = invocation->options;
    struct buf page = {0};
    struct buf printable = {0};
    buf_add_text(&page, options->html);
    bool ok = report_render(invocation->arguments.items[0], &page, &invocation->why);
    utf8_add_printable(&printable, buf_slice(&page));
    if (ok)
        puts(buf_text(&printable));
    buf_free(&page);
    buf_free(&printable);
    return ok ? 0 : EXIT_TROUBLE;
}

const struct command report_command = {&syntax, "Render a comparison's results as HTML again",
                                       report, sizeof(struct options)};
