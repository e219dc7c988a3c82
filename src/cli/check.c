#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "cli/command.h"
#include "migrate/check/inspect.h"
#include "migrate/check/summary.h"
#include "migrate/input/text.h"
#include "schema/strict.h"
#include "json/copy.h"
#include "json/write.h"

enum { MAX_SCHEMA_SIZE = 16 * MEGABYTE };

struct options {
    bool json;
    bool each;
    bool strict_schema;
    const char *model;
};

static const struct option_spec option_specs[] = {
    OPTION(struct options, json, "json", flag, NULL, "Print JSON"),
    OPTION(struct options, each, "each", flag, NULL,
           "Print every finding on a line of its own, instead of the summary"),
    MODEL_OPTION(struct options, model),
    OPTION(struct options, strict_schema, "strict-schema", flag, NULL,
           "FILE is a JSON Schema: print it rewritten for strict mode"),
    {0},
};

static const struct syntax syntax = {
    .name = "check",
    .arguments = "FILE",
    .min_arguments = 1,
    .max_arguments = 1,
    .about =
        "Says which fields of the Chat requests in FILE would be emulated, dropped or refused, "
        "which requests would stay on the Chat endpoint, and what a rule's rename may cost. It "
        "lints their strict schemas, and calls no server. FILE is JSON Lines, a Batch file, "
        "a capture, one request or an array of them, with or without gzip; - is standard input.\n"
        "Exits with 1 if a request would fail or a line is bad, and with 2 if FILE cannot be "
        "read or is empty.",
    .options = option_specs,
    .shared = (const char *const[]){"config", "on-loss", "chat-endpoint", "server", NULL},
};

struct job {
    const struct options *options;
    struct check_summary summary;
    size_t line;
};

static void on_finding(void *context, const struct finding *finding) {
    struct job *job = context;
    check_summary_add(&job->summary, job->line, finding);
    if (!job->options->each)
        return;
    struct buf text = {0};
    if (job->options->json) {
        json_open_object(&text, NULL);
        json_put_int(&text, "line", (int64_t)job->line);
        finding_put(finding, &text);
        buf_add_text(&text, "}\n");
    } else {
        buf_printf(&text, "line %zu: ", job->line);
        finding_print(finding, &text);
    }
    print_and_free(stdout, &text);
}

static int check_requests(const char *path, struct invocation *invocation) {
    struct job job = {.options = invocation->options};
    struct request_file *file = request_file_open(path, job.options->model, &invocation->why);
    if (!file)
        return EXIT_TROUBLE;
    struct inspector inspector = {invocation->config, on_finding, &job};
    const char *read_error = NULL;
    bool has_examples = false;
    for (struct request_item item; !read_error && request_file_next(file, &item);) {
        job.line = item.line;
        has_examples |= item.is_example;
        if (item.is_read_error)
            read_error = item.problem;
        else
            check_summary_next(&job.summary, inspect_request(&item, &inspector));
    }
    struct buf text = {0};
    int status = check_summary_fails(&job.summary) ? EXIT_FINDINGS : 0;
    if (read_error)
        status = complain("cannot read %s: %s", input_name(path), read_error);
    else if (!job.summary.items)
        status = complain("%s holds no requests", input_name(path));
    else if (job.options->model && !has_examples && !job.summary.counts[REQUEST_BAD_LINE])
        status = complain_of_unused_model(input_name(path));
    else if (!job.options->each)
        check_summary_write(&job.summary, job.options->json, &text);
    print_and_free(stdout, &text);
    check_summary_free(&job.summary);
    request_file_close(file);
    return status;
}

static void on_problem(void *status, const struct schema_problem *problem) {
    struct finding finding = finding_of_problem(problem);
    struct buf text = {0};
    finding_print(&finding, &text);
    print_and_free(stderr, &text);
    if (problem->is_error)
        *(int *)status = EXIT_FINDINGS;
}

static int print_strict(const json *schema, struct arena *arena) {
    int status = 0;
    struct problem_listener listener = {on_problem, &status};
    struct buf compact = {0};
    const json *strict = schema_make_strict(schema, &compact, listener)
                             ? json_parse(arena, buf_slice(&compact), NULL)
                             : NULL;
    if (strict) {
        struct buf text = {0};
        json_put_copy(&text, NULL, strict, &(struct json_copier){.indent = true});
        buf_add_char(&text, '\n');
        print_and_free(stdout, &text);
        schema_lint(strict, "$", false, listener);
    } else {
        status = complain("the rewritten schema would be endless or too large; does an allOf refer "
                          "to itself, or are tuples nested deeply?");
    }
    buf_free(&compact);
    return status;
}

static int rewrite_schema(const char *path, struct invocation *invocation) {
    struct buf text = {0};
    const char *problem;
    if (file_read(path, MAX_SCHEMA_SIZE, &text))
        problem = encoding_problem(buf_slice(&text));
    else
        problem = errno == EFBIG ? "it is larger than 16 MB" : strerror(errno);
    struct json_error error = {0};
    const json *schema = problem ? NULL : json_parse(&invocation->arena, buf_slice(&text), &error);
    int status = EXIT_TROUBLE;
    if (problem) {
        complain("cannot read %s: %s", input_name(path), problem);
    } else if (!schema) {
        explain(&invocation->why, "%s: ", input_name(path));
        describe_syntax(&invocation->why, buf_slice(&text), 1, error);
    } else if (json_kind(schema) != JSON_OBJECT || json_get(schema, "messages") ||
               json_get(schema, "schema")) {
        complain("%s is not a JSON Schema; give the schema alone", input_name(path));
    } else {
        status = print_strict(schema, &invocation->arena);
    }
    buf_free(&text);
    return status;
}

static int check(struct invocation *invocation) {
    const struct options *options = invocation->options;
    const char *path = invocation->arguments.items[0];
    return finish_output(options->strict_schema ? rewrite_schema(path, invocation)
                                                : check_requests(path, invocation));
}

const struct command check_command = {
    &syntax, "Say what a file of requests would lose, and lint its schemas, offline", check,
    sizeof(struct options)};
