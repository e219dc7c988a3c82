#include "cli/gate.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "migrate/compare/decision/ci.h"
#include "migrate/compare/decision/prices.h"
#include "migrate/compare/decision/summary.h"

static bool parse_share(const struct option_input *input, void *field) {
    struct threshold_option *threshold = field;
    threshold->is_given = true;
    return option_share.parse(input, &threshold->value);
}

static bool parse_ratio(const struct option_input *input, void *field) {
    struct threshold_option *threshold = field;
    threshold->is_given = true;
    return option_number.parse(input, &threshold->value) &&
           ((threshold->value >= 1 && isfinite(threshold->value)) ||
            option_reject(input, "a ratio of at least 1, such as 2.5"));
}

static bool parse_prices(const struct option_input *input, void *field) {
    *(const char **)field = input->text.data;
    return prices_are_valid(input->text) ||
           option_reject(input, "a list such as old-model=2.5/10/1.25,new-model=1.25/10");
}

const struct option_type option_prices = {.value = "PRICES", .parse = parse_prices};
const struct option_type option_threshold_share = {.value = "SHARE", .parse = parse_share};
const struct option_type option_threshold_ratio = {.value = "RATIO", .parse = parse_ratio};

static void apply(struct threshold_option option, double *threshold) {
    if (option.is_given)
        *threshold = option.value;
}

void gate_apply(const struct gate_options *options, struct thresholds *thresholds) {
    apply(options->margin, &thresholds->margin);
    apply(options->min_coverage, &thresholds->min_coverage);
    apply(options->max_error_rise, &thresholds->max_error_rise);
    apply(options->max_token_ratio, &thresholds->max_token_ratio);
    apply(options->max_time_ratio, &thresholds->max_time_ratio);
    thresholds->allows_chat |= options->allow_chat;
}

bool gate_spares(const struct gate_options *options, const char *path, struct buf *why) {
    const char *const outputs[] = {options->json, options->markdown, options->junit};
    struct stat kept;
    struct stat output;
    for (size_t at = 0; at < COUNT_OF(outputs); at++)
        if (outputs[at] && stat(outputs[at], &output) == 0 && stat(path, &kept) == 0 &&
            S_ISREG(kept.st_mode) && kept.st_dev == output.st_dev && kept.st_ino == output.st_ino)
            return explain(why, "cannot write %s: that file holds the requests or results",
                           outputs[at]);
    return true;
}

static void add_json(const struct decision *decision, struct buf *out) {
    summary_put(decision, out, NULL);
    buf_add_char(out, '\n');
}

/* The file is written in place, since it may be a pipe or a device such as /dev/stdout. */
static bool write_file(const char *path,
                       void (*add)(const struct decision *decision, struct buf *out),
                       const struct decision *decision) {
    if (!path)
        return true;
    struct buf text = {0};
    add(decision, &text);
    FILE *file = fopen(path, "we");
    bool ok = file && fwrite(text.data, 1, text.size, file) == text.size;
    ok = file && fclose(file) == 0 && ok;
    if (!ok)
        complain("cannot write %s: %s", path, strerror(errno));
    buf_free(&text);
    return ok;
}

int gate_conclude(const struct gate_options *options, const struct tally *tally, bool prints) {
    struct decision decision;
    struct buf summary = {0};
    decision_make(&decision, tally);
    struct winsize terminal = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    if (prints)
        summary_print(&decision, terminal.ws_col ? terminal.ws_col : SIZE_MAX, &summary);
    fputs(buf_text(&summary), stdout);
    fflush(stdout);
    bool ok = write_file(options->json, add_json, &decision) &&
              write_file(options->markdown, ci_add_markdown, &decision) &&
              write_file(options->junit, ci_add_junit, &decision);
    int status = ok ? decision_exit_status(&decision) : -1;
    decision_free(&decision);
    buf_free(&summary);
    return status;
}
