/* Inside the reader: passing on an item's text, with its logprobs and citations, exactly once. */
#pragma once

#include "translate/reply/items.h"

/* Follows the stream to the part that an event names, and returns what came before that part. */
struct progress strand_enter_part(struct item *item, enum strand strand, const json *event);

/* Whether an event is about a part before the one that the stream has reached. */
bool strand_has_left_part(struct item *item, enum strand strand, const json *event);

void strand_delta(struct items *items, struct item *item, enum strand strand, const json *event);

/* Passes on what is new in a whole `part`, which starts at `*at`, and moves `*at` to its end. */
void strand_settle(struct items *items, struct item *item, enum strand strand, const json *part,
                   struct progress *at);

/* Passes on an annotation of the part that starts after `characters`. */
void strand_cite(struct items *items, struct item *item, const json *annotation, size_t characters);
