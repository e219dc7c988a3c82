/* A response's final `output`, set against the items that were streamed before it. */
#pragma once

#include "translate/reply/items.h"

/* Passes on what is new in it, which is everything if the reply is not streamed. */
void final_output_read(struct items *items, const json *output);

/* How well all that was passed on agrees with the latest whole form of each item. */
enum agreement items_agreement(const struct items *items);

/* Where every message and call that was passed on can be read whole, if in one place. */
enum whole_source items_whole_source(const struct items *items);

/* Writes the items of the `done` events as an array. They are kept only for a client that does not
 * stream. */
void items_put_done(const struct items *items, struct buf *out);
