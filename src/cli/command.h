/* The subcommands, and their shared helpers. */
#pragma once

#include <stdio.h>

#include "config/config.h"

enum { EXIT_FINDINGS = 1, EXIT_TROUBLE = 2 };

/* A command line, parsed. */
struct invocation {
    arguments arguments; /* the words that are not options */
    void *options;       /* the command's own struct of options, filled in */
    /* The options of `serve`; those that this command does not take keep their defaults. */
    struct config *config;
    struct arena arena; /* freed when the command returns */
    struct buf why;     /* the cause of a failure, printed when the command returns */
};

struct command {
    const struct syntax *syntax;
    const char *summary;
    int (*run)(struct invocation *invocation); /* returns the exit status */
    size_t options_size;
};

extern const struct command translate_command, probe_command, check_command, compare_command,
    report_command, health_command;

/* Prints "chat2responses: …" on standard error, made safe for a terminal. Returns EXIT_TROUBLE. */
__attribute__((format(printf, 1, 2))) int complain(const char *format, ...);

/* The --model option of the commands that read a file of requests. */
#define MODEL_OPTION(owner, field)                                                                 \
    OPTION(owner, field, "model", text, NULL,                                                      \
           "Model for lines that name none, as in fine-tuning and eval files. Their final answer " \
           "is left off",                                                                          \
           .value = "NAME")

/* Reports that --model was given although every line of `file` names a model. Returns
 * EXIT_TROUBLE. */
int complain_of_unused_model(const char *file);

void print_and_free(FILE *stream, struct buf *text);

/* Flushes standard output and returns `status`. If writing failed, reports the error and returns
 * EXIT_TROUBLE. */
int finish_output(int status);

/* Sets `*key` to the value of OPENAI_API_KEY, for a command that sends requests. Leaves `*key`
 * alone if the variable is unset or upstream-key is configured. Returns false, with the cause in
 * `invocation->why`, if the variable is not a valid key. */
bool read_own_key(struct invocation *invocation, const char **key);

/* A shallow copy of `config` without client-keys. With client-keys set, the key from read_own_key()
 * would be treated as a password for the proxy, and not be sent upstream. */
struct config without_client_keys(const struct config *config);

/* Runs the subcommand that the arguments name. */
int cli_main(int argc, char **argv);
