/* A command's options and arguments. The command's parser, --help and manual page are all generated
 * from this description. */
#pragma once

#include "config/option.h"

/* Names for `syntax.shared`: the options that a command needs to call the upstream as `serve`
 * does. */
#define UPSTREAM_OPTIONS                                                                           \
    "config", "upstream", "upstream-key", "upstream-stream", "ca-file", "connect-timeout",         \
        "idle-timeout", "keep-idle", "max-reply", "on-loss", "stop-wait", "server",                \
        "chat-endpoint"

struct syntax {
    const char *name;      /* "compare" */
    const char *arguments; /* "FILE...", as the usage line shows them; NULL for none */
    size_t min_arguments;
    size_t max_arguments;
    const char *about; /* wrapped in help; "\n" ends a line, and an indented line is not wrapped */
    const struct option_spec *options; /* the command's own, ending in {0}; may be NULL */
    /* Options from options.def that the command also takes; NULL-terminated. */
    const char *const *shared;
    bool serves;             /* takes all of options.def, with serve's safety checks */
    bool overlooks_mistakes; /* skips bad lines of the config file instead of failing */
};

enum help_style { HELP_TEXT, HELP_MAN, HELP_MARKDOWN };

/* Appends the command's help. The Markdown style gives only the table of options. */
void syntax_describe(const struct syntax *syntax, enum help_style style, struct buf *out);

/* Appends the keys that a [model PATTERN] section takes. */
void syntax_describe_rules(enum help_style style, struct buf *out);
