#include "migrate/compare/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "migrate/compare/grading/judge.h"

enum { MAX_NAME_SHOWN = 80 };

/* Whether a captured reply came from the old side, and so can stand in for that side. With two
 * models, the model's name shows the side. With one model, only the capture's `side` or server can.
 */
static bool is_from_old_side(const json *capture, const struct comparison *comparison) {
    const struct endpoint *old = &comparison->specs[SIDE_OLD].endpoint;
    const struct endpoint *new = &comparison->specs[SIDE_NEW].endpoint;
    const json *upstream = json_get(capture, "upstream");
    bool says_old = json_is(json_get(capture, "side"), "old");
    bool is_old_model = json_equals_text(json_get(capture, "model"), comparison->models[SIDE_OLD]);
    if (comparison->samples.has_two_models)
        return says_old || is_old_model;
    if (endpoints_share_origin(old, new))
        return says_old;
    return says_old ? !json_is(upstream, new->origin)
                    : is_old_model && json_is(upstream, old->origin);
}

static void take_from_item(struct comparison *comparison, const struct run_options *options,
                           const struct request_item *item) {
    struct arena *arena = &comparison->arena;
    comparison->line = item->line;
    comparison->index = item->number - 1;
    buf_add(&comparison->id, item->id);
    comparison->grade = grade_for(
        &options->grading, json_parse(arena, arena_copy(arena, json_raw(item->answer)), NULL));
    struct buf recording = {0};
    if (is_from_old_side(item->capture, comparison))
        sample_write_recorded(item->capture, &comparison->secrets, &recording);
    comparison->recording = arena_take(arena, &recording);
}

struct comparison *comparison_for_item(const struct run_options *options,
                                       const struct request_item *item, struct api_error *problem) {
    if (item->problem) {
        api_error_set(problem, 400, NULL, "%s", item->problem);
        return NULL;
    }
    struct buf body = {0};
    struct chat_request request;
    struct comparison *comparison = NULL;
    buf_add(&body, item->text);
    if (chat_request_parse(&request, &body, problem)) {
        struct request_spec specs[PARTY_COUNT] = {0};
        chat_request_remove(&request, S("ideal")); /* the model must not see the answer */
        options->make_specs(options->context, &request, specs);
        comparison = comparison_new(specs);
        take_from_item(comparison, options, item);
    }
    chat_request_free(&request);
    return comparison;
}

/* Whether a stored result must be graded again. A run with no grading option leaves the scores of
 * an earlier --grader or --judge in place, even if the input has expected answers. */
static bool needs_grading(const struct earlier *earlier, const struct grade *grade) {
    bool is_by_default = grade->source == SOURCE_EXPECTED && !grade->grading->answer;
    return earlier->is_pending ||
           (grade->source && grade->fingerprint != earlier->grade_fingerprint &&
            !(is_by_default && earlier->source > SOURCE_EXPECTED));
}

static void add_request(struct plan *plan, const struct run_options *options,
                        const struct comparison *comparison, struct earlier *earlier) {
    const struct grade *grade = &comparison->grade;
    bool has_two_models = comparison->samples.has_two_models;
    plan->requests++;
    plan->with_answers += grade->expected != NULL;
    plan->uses_model |= json_is(json_get(comparison->request, "model"), options->model);
    if (earlier && (comparison->side_effect.size || !needs_grading(earlier, grade))) {
        plan->assessed++;
        return;
    }
    if (comparison->side_effect.size) {
        plan->to_skip++;
        return;
    }
    plan->without_source += has_two_models && !grade->source;
    plan->judge_calls += grade->source == SOURCE_JUDGE ? JUDGE_QUESTIONS : 0;
    size_t calls_per_pair = 1 + comparison_calls_per_reply(comparison, SIDE_NEW);
    if (earlier) {
        earlier->needs_grading = true;
        plan->to_regrade++;
    } else if (has_two_models && grade->source) {
        plan->min_calls += options->samples * calls_per_pair;
        plan->max_calls += options->samples * calls_per_pair;
    } else {
        plan->min_calls += options->samples * calls_per_pair + 1;
        plan->max_calls += assess_max_replies(options->samples) / SIDE_COUNT * calls_per_pair;
    }
}

static bool refuse_unknown_text(const struct request_item *item, const char *input,
                                struct buf *why) {
    return explain(why,
                   "%s: line %zu has \"%.*s\", which is not a Chat field and could hold a caller's "
                   "address or key, so nothing was sent. If your application sends this field, add "
                   "--send-unknown-fields. If the file is a log, take the requests out with jq, as "
                   "docs/check.md shows",
                   input, item->line,
                   SLICE_ARGS(utf8_head(json_key(item->unknown_text), MAX_NAME_SHOWN)));
}

/* Fails if a deployment URL cancels a rule's rename, so that a model would be compared with itself.
 */
static bool check_rename(const struct comparison *comparison, struct buf *why) {
    const struct request_spec *new = &comparison->specs[SIDE_NEW];
    if (!new->options.translation.renamed || comparison->samples.has_two_models ||
        !endpoints_share_origin(&comparison->specs[SIDE_OLD].endpoint, &new->endpoint))
        return true;
    return explain(why,
                   "line %zu: a rule renames the model, but a deployment in a URL overrides it, so "
                   "both sides would call %.*s. Give a URL that ends before /deployments",
                   comparison->line, SLICE_ARGS(comparison->models[SIDE_NEW]));
}

static bool scan(struct plan *plan, const struct run_options *options,
                 const struct results_store *store, const char *path, struct buf *why) {
    struct request_file *file = request_file_open(path, options->model, why);
    if (!file)
        return false;
    size_t matched = 0;
    size_t changed_line = 0;
    const char *change = NULL;
    bool is_usable = true;
    struct api_error problem = {0};
    for (struct request_item item; is_usable && !changed_line && request_file_next(file, &item);) {
        if (item.is_read_error) {
            is_usable = explain(why, "cannot read %s: %s", options->input, item.problem);
            break;
        }
        bool within_limit = !options->limit || plan->requests < options->limit;
        struct earlier *earlier = results_store_earlier(store, item.number - 1);
        plan->entries++;
        if (!within_limit && !earlier) {
            plan->beyond_limit++;
            continue;
        }
        struct comparison *comparison = comparison_for_item(options, &item, &problem);
        matched += earlier != NULL;
        if (earlier && (!comparison || comparison->fingerprint != earlier->fingerprint)) {
            changed_line = item.line;
            change = comparison ? results_store_change(store, comparison) : "the request";
        } else if (within_limit && comparison) {
            if (item.unknown_text && !earlier && !comparison->side_effect.size &&
                !options->sends_unknown_fields)
                is_usable = refuse_unknown_text(&item, options->input, why);
            is_usable = is_usable && check_rename(comparison, why);
            add_request(plan, options, comparison, earlier);
        } else if (within_limit) {
            plan->bad_lines++;
            options->bad_line(options->context, item.line, buf_text(&problem.message));
        }
        if (comparison)
            comparison_free(comparison);
    }
    api_error_free(&problem);
    request_file_close(file);
    if (!is_usable)
        return false;
    if (!changed_line && matched == store->earlier_results)
        return true;
    explain(why, "cannot resume %s: ", store->results.path);
    if (changed_line)
        return explain(why, "%s has changed for line %zu; use another folder", change,
                       changed_line);
    return explain(why, "the input is shorter now; use another folder");
}

static bool copy_stream(int from, int to) {
    char block[64 * 1024];
    ssize_t got;
    while ((got = read(from, block, sizeof block)) > 0)
        if (!file_write_all(to, (struct slice){block, (size_t)got}))
            return false;
    return got == 0;
}

/* The input is read twice, so a pipe is first copied to a file. */
static bool spool(const char *input, const char *path, struct buf *why) {
    int from = strcmp(input, "-") == 0 ? dup(STDIN_FILENO) : open(input, O_RDONLY | O_CLOEXEC);
    int to = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool ok = (from >= 0 && to >= 0 && copy_stream(from, to)) ||
              explain(why, "cannot copy %s to %s: %s", input, path, strerror(errno));
    close(from);
    close(to);
    return ok;
}

struct request_file *plan_make(struct plan *plan, const struct run_options *options,
                               const struct results_store *store, struct buf *why) {
    struct stat status;
    bool is_pipe =
        strcmp(options->input, "-") == 0 || (stat(options->input, &status) == 0 &&
                                             !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
    struct buf copy = {0};
    buf_printf(&copy, "%s/piped-input.tmp", options->out);
    const char *path = is_pipe ? buf_text(&copy) : options->input;
    bool ok =
        (!is_pipe || spool(options->input, path, why)) && scan(plan, options, store, path, why);
    struct request_file *input = ok ? request_file_open(path, options->model, why) : NULL;
    if (is_pipe)
        unlink(path);
    buf_free(&copy);
    return input;
}
