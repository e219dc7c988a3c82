/* The upstream's models as clients see them: a renamed model is still there under its old name. */
#pragma once

#include "bridge/collector.h"
#include "bridge/policy.h"

/* Whether a rule without wildcards renames a model, so that the list needs its old name added. */
bool models_has_old_names(const struct config *config);

/* If a rule renames this model, appends the upstream's path for the new one, sets the policy for
 * asking there, and returns true. */
bool models_find_renamed(const struct config *config, struct slice name, struct policy *policy,
                         struct buf *path);

/* These rewrite the reply to GET /models and to GET /models/NEW into `out`. They append nothing if
 * the reply is not what it should be, and set the collector's error if it does not fit in the
 * memory budget. */
void models_rewrite_list(struct collector *reply, const struct config *config, struct buf *out);
void models_rewrite_one(struct collector *reply, struct slice old_name, struct buf *out);
