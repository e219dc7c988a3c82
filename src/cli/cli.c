#include <stdio.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "cli/command.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"serve", command_serve, "Run the proxy"},

    {"translate", command_translate, "Translate one request or reply, offline"},

    {"check", command_check,
     "Say what a file of requests would lose, and lint its schemas, offline"},

    {"compare", command_compare,
     "Send a file of requests to both endpoints and compare the answers"},

    {"report", command_report, "Render a comparison's results as HTML again"},

    {"health", command_health, "Ask a running proxy whether it is ready"},
};

int complain(const char *format, ...) {
    struct buf message = {0};
    struct buf printable = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    utf8_add_printable(&printable, buf_slice(&message));
    fprintf(stderr, "chat2responses: %s\n", buf_text(&printable));
    buf_free(&message);
    buf_free(&printable);
    return EXIT_TROUBLE;
}

static void print_usage(FILE *out) {
    fputs("Usage: chat2responses COMMAND [OPTIONS]\n\n"
          "Serves OpenAI Chat Completions clients from the Responses API.\n\nCommands:\n",
          out);
    for (size_t at = 0; at < COUNT_OF(commands); at++)
        fprintf(out, "  %-11s%s\n", commands[at].name, commands[at].summary);
    fputs("\nOptions:\n"
          "  --help     Show this, or after a command, that command's options\n"
          "  --version  Show the version\n",
          out);
}

int cli_main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_TROUBLE;
    }
    struct slice name = slice_of(argv[1]);
    for (size_t at = 0; at < COUNT_OF(commands); at++)
        if (slice_is(name, commands[at].name))
            return commands[at].run(argc - 1, argv + 1);
    if (slice_is(name, "--version"))
        puts("chat2responses " C2R_VERSION);
    else if (slice_is(name, "--help") || slice_is(name, "-h") || slice_is(name, "help"))
        print_usage(stdout);
    else
        return complain("unknown command '%s'; see chat2responses --help", argv[1]);
    return 0;
}
