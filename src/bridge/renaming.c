#include "bridge/renaming.h"

void renaming_set_options(const struct rule *rule, struct slice old_model,
                          struct request_options *options) {
    if (!rule->rename || slice_is(old_model, rule->rename))
        return;
    options->renamed = true;
    options->reasoning_allowance = (int64_t)rule->reasoning_allowance;
    options->capabilities.dropped = field_set_of(S("logit_bias")); /* its token ids differ */
}
