#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/invocation.h"
#include "migrate/check/inspect.h"
#include "migrate/check/survey.h"
#include "migrate/input/text.h"
#include "migrate/schema/indent.h"
#include "migrate/schema/strict.h"
#include "json/write.h"

enum { MAX_SCHEMA_SIZE = 16 * MEGABYTE };

struct options {
    bool json;
    bool each;
    bool strict_schema;
};

static const struct option_spec option_specs[] = {
    OPTION(struct options, json, "json", flag, NULL, "Print JSON"),
    OPTION(struct options, each, "each", flag, NULL,
           "Print every finding on a line of its own, in place of the tally"),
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
        "and lints their strict schemas. It calls no server. FILE is JSON Lines, a Batch file, "
        "a capture, one request or an array of them; - is standard input.\n"
        "Exits with 1 if a request would fail or a line is bad, and with 2 if FILE cannot be "
        "read or is empty.",
    .options = option_specs,
    .shared = (const char *const[]){"config", "on-loss", NULL},
};

struct run {
    const struct options *options;
    struct survey *survey;
    size_t line;
};

static void print(FILE *stream, struct buf *text) {
    fwrite(buf_text(text), 1, text->size, stream);
    buf_free(text);
}

static void hear_finding(void *context, const struct finding *finding) {
    const struct run *run = context;
    survey_note(run->survey, run->line, finding);
    if (!run->options->each)
        return;
    struct buf text = {0};
    if (run->options->json) {
        json_open_object(&text, NULL);
        json_put_int(&text, "line", (int64_t)run->line);
        finding_put(finding, &text);
        buf_add_text(&text, "}\n");
    } else {
        buf_printf(&text, "line %zu: ", run->line);
        finding_print(finding, &text);
    }
    print(stdout, &text);
}

static int check_requests(const char *path, const struct options *options,
                          const struct config *config) {
    struct buf text = {0};
    struct request_file *file = request_file_open(path, &text);
    if (!file) {
        complain("%s", buf_text(&text));
        buf_free(&text);
        return EXIT_TROUBLE;
    }
    struct run run = {options, .survey = survey_new()};
    struct inspector inspector = {config, hear_finding, &run};
    for (struct request_item item; request_file_next(file, &item);) {
        run.line = item.line;
        survey_count(run.survey, inspect_request(&item, &inspector));
    }
    int status = survey_fails(run.survey) ? EXIT_FINDINGS : 0;
    if (survey_is_empty(run.survey))
        status = complain("%s holds no requests", input_name(path));
    else if (!options->each)
        (options->json ? survey_put : survey_print)(run.survey, &text);
    print(stdout, &text);
    survey_free(run.survey);
    request_file_close(file);
    return status;
}

static void hear_fault(void *status, const struct schema_fault *fault) {
    struct finding finding = finding_of_fault(fault);
    struct buf text = {0};
    finding_print(&finding, &text);
    print(stderr, &text);
    if (fault->is_error)
        *(int *)status = EXIT_FINDINGS;
}

static int print_strict(const json *schema, struct arena *arena) {
    int status = 0;
    struct fault_listener listener = {hear_fault, &status};
    struct buf compact = {0};
    const json *strict = schema_make_strict(schema, &compact, listener)
                             ? json_parse(arena, buf_slice(&compact), NULL)
                             : NULL;
    if (strict) {
        struct buf text = {0};
        json_add_indented(&text, strict, 0);
        buf_add_char(&text, '\n');
        print(stdout, &text);
        schema_lint(strict, "$", false, listener);
    } else {
        status = complain(
            "the rewritten schema would be endless or too large; does an allOf refer to itself?");
    }
    buf_free(&compact);
    return status;
}

static int rewrite_schema(const char *path) {
    struct buf text = {0};
    struct arena arena = {0};
    const char *cause = file_read(path, MAX_SCHEMA_SIZE, &text) ? foreign_form(buf_slice(&text))
                        : errno == EFBIG                        ? "it is larger than 16 MB"
                                                                : strerror(errno);
    struct json_error error = {0};
    const json *schema = cause ? NULL : json_parse(&arena, buf_slice(&text), &error);
    int status = EXIT_TROUBLE;
    if (cause) {
        complain("cannot read %s: %s", input_name(path), cause);
    } else if (!schema) {
        struct buf why = {0};
        describe_syntax(&why, buf_slice(&text), 1, error);
        complain("%s: %s", input_name(path), buf_text(&why));
        buf_free(&why);
    } else if (json_kind(schema) != JSON_OBJECT || json_get(schema, "messages") ||
               json_get(schema, "schema")) {
        complain("%s is not a JSON Schema; give the schema alone", input_name(path));
    } else {
        status = print_strict(schema, &arena);
    }
    arena_free(&arena);
    buf_free(&text);
    return status;
}

int command_check(int argc, char **argv) {
    struct options options = {0};
    struct invocation call;
    if (!invocation_start(&call, &syntax, argc, argv, &options))
        return call.status;
    const char *path = call.arguments.items[0];
    int status =
        options.strict_schema ? rewrite_schema(path) : check_requests(path, &options, call.config);
    invocation_free(&call);
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain("cannot write to standard output: %s", strerror(errno));
    return status;
}
