/* Compares a response's final `output` with the items that were streamed before it. */
#pragma once

#include "translate/reply/items.h"

/* Passes on whatever in `output` has not been passed on yet: everything, if the reply is not
 * streamed. */
void final_output_read(struct items *items, const json *output);

/* How well the text passed on so far agrees with the latest complete copy of each item. */
enum agreement items_agreement(const struct items *items);

/* Which source, the `done` events or the final output, has a complete copy of every message and
 * call that was passed on. NEVER_WHOLE if neither has. */
enum whole_source items_whole_source(const struct items *items);

/* Writes the items from the `done` events as a JSON array. Those items are saved only if the client
 * has not asked for a stream. */
void items_put_done(const struct items *items, struct buf *out);
