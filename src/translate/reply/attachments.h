/* Citations and images, which a message lists after its text. */
#pragma once

#include "translate/reply/turn.h"

/* Writes `annotations`, `file_citations` and `images` from held events, each only if it has
 * elements. What points past the content's `characters` is left out or shortened.
 * Returns whether `annotations` was written. */
bool attachments_put(struct slice held, size_t characters, struct buf *out);
