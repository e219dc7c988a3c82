#include <stdio.h>

#include "bridge/policy.h"
#include "cli/command.h"
#include "server/server.h"

static int serve(struct invocation *invocation) {
    struct config *config = invocation->config;
    if (!config->check_config)
        return server_run(config, &invocation->why) ? 0 : EXIT_TROUBLE;
    printf("The configuration is valid, with %zu rule%s.\n", config->rules.count,
           plural(config->rules.count));
    return 0;
}

static const struct command serve_command = {&serve_syntax, "Run the proxy", .run = serve};

static const struct command *const commands[] = {
    &serve_command,   &translate_command, &probe_command,  &check_command,
    &compare_command, &report_command,    &health_command, NULL};

static void print_usage(FILE *out) {
    fputs("Usage: chat2responses COMMAND [OPTIONS]\n\n"
          "Serves OpenAI Chat Completions clients from the Responses API.\n\nCommands:\n",
          out);
    for (size_t at = 0; commands[at]; at++)
        fprintf(out, "  %-11s%s\n", commands[at]->syntax->name, commands[at]->summary);
    fputs("\nOptions:\n"
          "  --help     Show this help, or after a command, that command's options\n"
          "  --version  Show the version\n",
          out);
}

/* Prints the command's help if any argument asks for help, even if other arguments are wrong. */
static bool print_help(const struct syntax *syntax, int argc, char **argv) {
    static const struct {
        const char *flag;
        enum help_style style;
    } forms[] = {{"--help", HELP_TEXT},
                 {"-h", HELP_TEXT},
                 {"--help=man", HELP_MAN},
                 {"--help=markdown", HELP_MARKDOWN}};
    for (int at = 1; at < argc && strcmp(argv[at], "--") != 0; at++)
        for (size_t form = 0; form < COUNT_OF(forms); form++)
            if (strcmp(argv[at], forms[form].flag) == 0) {
                struct buf help = {0};
                syntax_describe(syntax, forms[form].style, &help);
                print_and_free(stdout, &help);
                return true;
            }
    return false;
}

static int run_command(const struct command *command, int argc, char **argv) {
    if (print_help(command->syntax, argc, argv))
        return 0;
    struct invocation invocation = {.options = alloc_zeroed(command->options_size)};
    struct buf *why = &invocation.why;
    struct settings own = settings_new(command->syntax->options, &invocation.arena);
    invocation.config = config_load(command->syntax, argc, argv, &own, &invocation.arguments, why);
    /* A running proxy logs these warnings itself. */
    if (invocation.config && (!command->syntax->serves || invocation.config->check_config))
        VEC_EACH(warning, &invocation.config->warnings)
            complain("warning: %s", *warning);
    int status = EXIT_TROUBLE;
    if (invocation.config && policy_validate(invocation.config, why) &&
        settings_apply(&own, invocation.options, why))
        status = command->run(&invocation);
    if (status && why->size)
        complain("%s", buf_text(why));
    buf_free(why);
    alloc_free(invocation.arguments.items);
    alloc_free(invocation.options);
    config_release(invocation.config);
    arena_free(&invocation.arena);
    return status;
}

int cli_main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_TROUBLE;
    }
    struct slice name = slice_of(argv[1]);
    for (size_t at = 0; commands[at]; at++)
        if (slice_is(name, commands[at]->syntax->name))
            return run_command(commands[at], argc - 1, argv + 1);
    if (slice_is(name, "--version"))
        puts("chat2responses " C2R_VERSION);
    else if (slice_is(name, "--help") || slice_is(name, "-h") || slice_is(name, "help"))
        print_usage(stdout);
    else
        return complain("unknown command '%s'; see chat2responses --help", argv[1]);
    return 0;
}
