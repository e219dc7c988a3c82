/* A run's first pass through its input. */
#include "migrate/compare/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

struct trial *run_trial_for(const struct run *run, const struct request_item *item,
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
        struct trial *trial = run_trial_for(run, &item, &problem);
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
    buf_printf(&run->error, "%s is of another input or other upstreams or options (",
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
