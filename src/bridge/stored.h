/* Fetching and deleting a stored completion, which upstream is a stored response. */
#pragma once

#include "bridge/collector.h"

/* The upstream's id behind a completion's. Empty if the old endpoint made that completion. */
struct slice stored_response_id(struct slice completion_id);

/* Turns the reply to GET or DELETE /responses/ID into Chat's. Appends that to `out`, or sets the
 * collector's error. */
void stored_rewrite(struct collector *reply, struct slice completion_id, bool deletes,
                    struct buf *out);
