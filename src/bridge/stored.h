/* Fetches and deletes stored completions, which the upstream keeps as stored responses. */
#pragma once

#include "bridge/collector.h"

/* The id of the response behind a completion's id. Empty if the upstream's own Chat endpoint made
 * the completion. */
struct slice stored_response_id(struct slice completion_id);

/* Translates the reply to GET or DELETE /responses/ID into Chat's form and appends it to `out`, or
 * sets the collector's error. */
void stored_rewrite(struct collector *reply, struct slice completion_id, bool deletes,
                    struct buf *out);
