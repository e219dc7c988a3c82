/* The subcommands, and what they share. */
#pragma once

#include <stdio.h>

#include "config/config.h"

enum { EXIT_FINDINGS = 1, EXIT_TROUBLE = 2 };

/* A command line, parsed. */
struct invocation {
    arguments arguments;   /* the words that are not options */
    void *options;         /* the command's own struct of options, filled in */
    struct config *config; /* serve's options, at their defaults unless the command takes them */
    struct arena arena;    /* freed when the command returns */
    struct buf why;        /* the cause of a failure, printed when the command returns */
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

/* For a --model that no line of the file needs. Returns EXIT_TROUBLE. */
int complain_of_unused_model(const char *file);

void print_and_free(FILE *stream, struct buf *text);

/* Returns `status`; or complains, if standard output could not be written. */
int finish_output(int status);

/* For a command that sends requests: sets `*key` to OPENAI_API_KEY, unless that is unset or the
 * configuration holds a key. Returns false, with the cause in `why`, if it cannot be a key. */
bool read_own_key(struct invocation *invocation, const char **key);

/* For such a command too: a shallow copy under which that key is sent as a client's own would be.
 * With client keys set, it would count as a key for the proxy, and not be forwarded. */
struct config without_client_keys(const struct config *config);

/* Runs the subcommand that the arguments name. */
int cli_main(int argc, char **argv);
