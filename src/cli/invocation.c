#include "cli/invocation.h"

#include <stdio.h>

#include "cli/command.h"

/* Prints the help if any word asks for it, whatever is wrong with the others. */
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
                fputs(buf_text(&help), stdout);
                buf_free(&help);
                return true;
            }
    return false;
}

bool invocation_start(struct invocation *call, const struct syntax *syntax, int argc, char **argv,
                      void *values) {
    *call = (struct invocation){0};
    if (print_help(syntax, argc, argv))
        return false;
    struct buf why = {0};
    struct settings own = settings_new(syntax->options, &call->arena);
    call->config = config_load(syntax, argc, argv, &own, &call->arguments, &why);
    bool ok = call->config && settings_apply(&own, values, &why);
    if (!ok) {
        invocation_free(call);
        call->status = complain("%s", buf_text(&why));
    }
    buf_free(&why);
    return ok;
}

void invocation_free(struct invocation *call) {
    alloc_free(call->arguments.items);
    config_release(call->config);
    arena_free(&call->arena);
    *call = (struct invocation){.status = call->status};
}
