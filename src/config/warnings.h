/* Finds settings that have no effect. Each function adds to the config's `warnings`, and none
 * quotes a value, which may be a secret. */
#pragma once

#include "config/config.h"

__attribute__((format(printf, 2, 3))) void add_warning(struct config *config, const char *format,
                                                       ...);

void warn_of_repeated_flags(struct config *config, const struct settings *settings);

/* Warns of C2R_ variables that name no option. Only for `serve`, since other commands take just
 * some of the options. */
void warn_of_unknown_variables(struct config *config);

void warn_of_unreachable_rules(struct config *config);
