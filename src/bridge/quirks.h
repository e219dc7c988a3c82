/* What each upstream model has turned out to need, so that only its first request pays to learn it.
 * The table has a fixed size, threads share it without a lock, and a collision only forgets. */
#pragma once

#include "bridge/rejection.h"
#include "upstream/endpoint.h"

enum quirk {
    QUIRK_CHAT_ONLY = 1,
    QUIRK_NO_PENALTIES = 2,
    QUIRK_STREAMS_ONLY = 4,
    QUIRK_WITHHOLDS_REASONING = 8, /* it gives the encrypted form only when asked */
    QUIRK_NO_REASONING = 16,       /* and this one rejects being asked */
};

/* The quirk that a rejection suggests, or 0. */
unsigned quirk_of(enum rejection rejection);

/* Changes the options so that the request suits a model with these quirks. */
void quirks_apply(unsigned quirks, struct request_options *options);

struct quirks;

/* Release with alloc_free(). */
struct quirks *quirks_new(void);

uint64_t quirks_key(const struct endpoint *endpoint, struct slice model);

/* Both take NULL as a table that remembers nothing. */
unsigned quirks_recall(struct quirks *quirks, uint64_t key);
void quirks_learn(struct quirks *quirks, uint64_t key, unsigned found);
