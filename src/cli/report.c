#include "migrate/report/report.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/utf8.h"
#include "cli/command.h"
#include "cli/invocation.h"
#include "migrate/compare/verdict.h"

struct options {
    const char *html;
};

static const struct option_spec option_specs[] = {
    OPTION(struct options, html, "html", text, NULL,
           "Where the page goes, if not to report.html beside the results", .value = "FILE"),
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

static void add_results_path(struct buf *path, const char *given) {
    struct stat status;
    buf_add_text(path, given);
    if (stat(given, &status) == 0 && S_ISDIR(status.st_mode))
        buf_add_text(path, slice_ends_with(slice_of(given), "/") ? RESULTS_NAME : "/" RESULTS_NAME);
}

static void add_path_beside(struct buf *path, const char *neighbour, const char *name) {
    const char *slash = strrchr(neighbour, '/');
    buf_printf(path, "%.*s%s", slash ? (int)(slash + 1 - neighbour) : 0, neighbour, name);
}

int command_report(int argc, char **argv) {
    struct options options = {0};
    struct invocation call;
    if (!invocation_start(&call, &syntax, argc, argv, &options))
        return call.status;
    struct buf results = {0};
    struct buf page = {0};
    struct buf message = {0};
    add_results_path(&results, call.arguments.items[0]);
    if (options.html)
        buf_add_text(&page, options.html);
    else
        add_path_beside(&page, buf_text(&results), REPORT_NAME);
    int status = 0;
    if (report_render(buf_text(&results), buf_text(&page), &message)) {
        utf8_add_printable(&message, buf_slice(&page));
        puts(buf_text(&message));
    } else {
        status = complain("%s", buf_text(&message));
    }
    buf_free(&results);
    buf_free(&page);
    buf_free(&message);
    invocation_free(&call);
    return status;
}
