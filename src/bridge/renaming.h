/* Private to bridge/: the translation options for a request whose model a rule renames. */
#pragma once

#include "config/rules.h"

/* Does nothing unless the rule renames `old_model`, the model that the application asked for. */
void renaming_set_options(const struct rule *rule, struct slice old_model,
                          struct request_options *options);
