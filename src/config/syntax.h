/* A command's options and arguments. Its parser, its --help and its manual all come from this. */
#pragma once

#include "config/option.h"

/* Names for `shared`: what a command needs to call the upstream the way `serve` does. */
#define UPSTREAM_OPTIONS                                                                           \
    "config", "upstream", "upstream-key", "upstream-stream", "ca-file", "connect-timeout",         \
        "idle-timeout", "keep-idle", "max-reply", "on-loss", "stop-wait", "server",                \
        "chat-endpoint"

struct syntax {
    const char *name;      /* "compare" */
    const char *arguments; /* "FILE...", as the usage line shows them; NULL for none */
    size_t min_arguments;
    size_t max_arguments;
    const char *about; /* help wraps it; "\n" ends a line, and an indented line stays as it is */
    const struct option_spec *options; /* its own, ending in {0}; may be NULL */
    const char *const *shared;         /* names from options.def that it also takes; ends in NULL */
    bool serves;                       /* it takes all of options.def, with serve's safety checks */
    bool overlooks_mistakes; /* it skips bad lines of the config file, and does not fail */
};

enum help_style { HELP_TEXT, HELP_MAN, HELP_MARKDOWN };

/* Appends the command's help. As Markdown, that is just the table of its options. */
void syntax_describe(const struct syntax *syntax, enum help_style style, struct buf *out);

/* Appends the keys that a [model PATTERN] section takes. */
void syntax_describe_rules(enum help_style style, struct buf *out);
