#include "bridge/renaming.h"

#include <ctype.h>

/* True for OpenAI's o-series, and for gpt-5 and later except their chat variants. Ignores a
 * gateway's prefix, as in openai/o3, and the "ft:" of a fine-tuned model. */
static bool is_known_to_reason(struct slice model) {
    while (slice_contains(model, "/"))
        slice_take_until(&model, '/');
    slice_take_prefix(&model, "ft:");
    bool is_gpt = slice_take_prefix(&model, "gpt-");
    if ((!is_gpt && !slice_take_prefix(&model, "o")) || model.size == 0)
        return false;
    /* Requiring a one-digit version excludes Azure's gpt-35-turbo. */
    bool has_one_digit = isdigit((unsigned char)model.data[0]) &&
                         (model.size == 1 || !isalnum((unsigned char)model.data[1]));
    return has_one_digit && (!is_gpt || (model.data[0] >= '5' && !slice_contains(model, "-chat")));
}

void renaming_set_options(const struct rule *rule, struct slice old_model,
                          struct request_options *options) {
    if (!rule_renames(rule, old_model))
        return;
    options->renamed = true;
    options->reasons_least = !is_known_to_reason(old_model);
    options->reasoning_allowance = (int64_t)rule->reasoning_allowance;
    /* Token ids differ between models. */
    options->capabilities.dropped = field_set_of(S("logit_bias"));
}
