/* How every command begins:
 *
 *     struct options options = {0};
 *     struct invocation call;
 *     if (!invocation_start(&call, &syntax, argc, argv, &options))
 *         return call.status;
 *     ...
 *     invocation_free(&call);
 */
#pragma once

#include "config/config.h"

struct invocation {
    arguments arguments;   /* what was not an option, "-" and all after "--" included */
    struct config *config; /* the shared options; those the command does not take have defaults */
    struct arena arena;    /* holds what the command's own options point to */
    int status;
};

/* Fills `values`, the struct of the command's own options, from flags, variables and defaults.
 * Returns false once it has printed the help or a complaint; nothing is then left to free. */
bool invocation_start(struct invocation *call, const struct syntax *syntax, int argc, char **argv,
                      void *values);

void invocation_free(struct invocation *call);
