#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "bridge/policy.h"
#include "cli/command.h"
#include "migrate/input/text.h"
#include "translate/reply/reply.h"

struct options {
    const char *request;
};

static const struct option_spec option_specs[] = {
    OPTION(struct options, request, "request", readable, NULL,
           "The Chat request that the reply answers. Its stream, stop and other settings shape the "
           "translated reply"),
    {0},
};

static const struct syntax syntax = {
    .name = "translate",
    .arguments = "request|reply [FILE]",
    .min_arguments = 1,
    .max_arguments = 2,
    .about = "Translates a Chat request into a Responses request, or a Responses reply into a Chat "
             "reply, as the proxy would. It reads FILE or standard input, and lists the changes on "
             "standard error. A JSON reply becomes a JSON reply and a stream becomes a stream, "
             "unless the request given with --request asks for the other form.\n"
             "With --config, the rule for the request's model is applied first. The translation is "
             "printed even if that rule would send the request to the Chat endpoint.\n"
             "Exits with 1, and prints the error that a client would get, if the input is refused.",
    .options = option_specs,
    .shared = (const char *const[]){"config", "on-loss", NULL},
};

/* Everything that the command allocates, so that it is freed in one place. */
struct job {
    const struct config *config;
    struct buf input;
    struct chat_request request;
    struct translation translation;
    struct api_error error;
    struct buf output;
};

static bool read_input(struct job *job, const char *path) {
    if (file_read(path, (size_t)GIGABYTE, &job->input))
        return true;
    complain("cannot read %s: %s", input_name(path), strerror(errno));
    return false;
}

static bool translate_input_as_request(struct job *job) {
    if (!chat_request_parse(&job->request, &job->input, &job->error))
        return false;
    struct policy policy = policy_apply(job->config, NULL, &job->request);
    return translate_request(&job->request, &policy.options.translation, &job->translation,
                             &job->error);
}

static void translate_input_as_reply(struct job *job, bool has_request) {
    struct reply_spec *spec = &job->translation.spec;
    if (!has_request) {
        struct slice start = utf8_skip_bom(slice_trim(buf_slice(&job->input)));
        spec->stream = spec->include_usage = !slice_starts_with(slice_trim(start), "{");
        spec->logprobs = true;
    }
    spec->extra_choices = 0;
    struct reply *reply = reply_new(spec, &(struct reply_options){.now = time(NULL)});
    reply_feed(reply, 0, buf_slice(&job->input));
    reply_end(reply, 0, NULL);
    job->output = buf_take(reply_output(reply));
    if (reply_state(reply) == REPLY_FAILED)
        api_error_copy(&job->error, reply_error(reply));
    reply_free(reply);
}

static int print_result(struct job *job) {
    struct buf *output = &job->output;
    if (job->error.status && output->size)
        reply_put_error_event(&job->error, output);
    else if (job->error.status)
        api_error_write(&job->error, output);
    if (!slice_ends_with(buf_slice(output), "\n"))
        buf_add_char(output, '\n');
    if (!file_write_all(STDOUT_FILENO, buf_slice(output)))
        return complain("cannot write the result: %s", strerror(errno));
    VEC_EACH(change, &job->translation.changes)
        fprintf(stderr, "%s=%s\n", change->field, fate_name(change->fate));
    if (!job->error.status)
        return 0;
    complain("%s", buf_text(&job->error.message));
    return EXIT_FINDINGS;
}

static int run(struct job *job, const char *kind, const char *path, const char *request_path) {
    bool is_reply = strcmp(kind, "reply") == 0;
    if (!is_reply && strcmp(kind, "request") != 0)
        return complain("translate takes 'request' or 'reply', not '%s'", kind);
    if (!is_reply && request_path)
        return complain("--request goes with 'translate reply'");
    if (request_path && !read_input(job, request_path))
        return EXIT_TROUBLE;
    if (request_path && !translate_input_as_request(job))
        return print_result(job);
    if (!read_input(job, path))
        return EXIT_TROUBLE;
    if (is_reply)
        translate_input_as_reply(job, request_path != NULL);
    else if (translate_input_as_request(job))
        rope_flatten(&job->translation.body, &job->output);
    return print_result(job);
}

static int translate(struct invocation *invocation) {
    const struct options *options = invocation->options;
    struct job job = {.config = invocation->config};
    const char **words = invocation->arguments.items;
    int status =
        run(&job, words[0], invocation->arguments.count > 1 ? words[1] : "-", options->request);
    translation_free(&job.translation);
    chat_request_free(&job.request);
    api_error_free(&job.error);
    buf_free(&job.input);
    buf_free(&job.output);
    return status;
}

const struct command translate_command = {&syntax, "Translate one request or reply, offline",
                                          translate, sizeof(struct options)};
