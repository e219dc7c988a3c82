/* Rewrites the upstream's /models replies, so that clients still see a renamed model under its old
 * name. */
#pragma once

#include "bridge/collector.h"
#include "config/config.h"

/* Whether any rule without wildcards renames a model. If so, /models must list the old name too. */
bool models_has_old_names(const struct config *config);

/* These rewrite the reply to GET /models, or to GET /models/NEW, into `out`. They append nothing if
 * the reply is an error or malformed, and set the collector's error if it does not fit in the
 * memory budget. */
void models_rewrite_list(struct collector *reply, const struct config *config, struct buf *out);
void models_rewrite_one(struct collector *reply, struct slice old_name, struct buf *out);
