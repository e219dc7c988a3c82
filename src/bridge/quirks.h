/* What each upstream model has turned out to need, so that only its first request pays to learn it.
 * The table has a fixed size, threads share it without a lock, and a collision only forgets. */
#pragma once

#include "bridge/rejection.h"
#include "upstream/endpoint.h"

enum { QUIRK_NO_PENALTIES = 128 };

/* The quirk that a rejection suggests, or 0. */
unsigned quirk_of(enum rejection rejection);

/* Changes the options so that the request suits a model with these quirks. */
void quirks_apply(unsigned quirks, struct request_options *options);

struct quirks;

/* `log`, which may be NULL, is called from any thread with a sentence for each thing learned. */
struct quirks *quirks_new(void (*log)(const char *sentence));
void quirks_free(struct quirks *quirks);

/* Forgets everything, as after a restart. */
void quirks_forget(struct quirks *quirks);

uint64_t quirks_key(const struct endpoint *endpoint, struct slice model);

/* Both take NULL as a table that remembers nothing. */
unsigned quirks_recall(struct quirks *quirks, uint64_t key);
void quirks_learn(struct quirks *quirks, uint64_t key, unsigned found);
