/* What has been learned about upstreams and their models, so that later requests need not
 * find it out again. Threads share the table. It has a fixed size, and when two keys collide, the
 * older entry is lost. */
#pragma once

#include "base/clock.h"
#include "translate/capabilities.h"

/* Servers get upgraded, so nothing is believed for longer than this. */
#define QUIRKS_LIFETIME (3600 * SECOND)

struct quirks;

/* `log`, which may be NULL, is called from any thread with a sentence for each thing learned. */
struct quirks *quirks_new(void (*log)(const char *sentence));
void quirks_free(struct quirks *quirks);

/* Forgets everything, as after a restart. */
void quirks_forget(struct quirks *quirks);

/* The functions below take NULL as a table that remembers nothing. */

/* Adds `part` to a key. Start with 0. The hash has a secret key, so that a client cannot
 * choose a key that collides with another's. */
uint64_t quirks_key(const struct quirks *quirks, uint64_t key, struct slice part);

/* Adds what is known under `key` to `capabilities`, and says whether there was an entry. */
bool quirks_recall(struct quirks *quirks, uint64_t key, int64_t now,
                   struct capabilities *capabilities);

/* Adds to the entry for `key`, or starts one that lasts `lifetime`. Returns whether the entry
 * lacked any of it. */
bool quirks_learn(struct quirks *quirks, uint64_t key, int64_t now, int64_t lifetime,
                  struct capabilities learned);

/* Logs "learned that SUBJECT …", with what `learned` says in words. */
void quirks_log(const struct quirks *quirks, const char *subject, struct capabilities learned);

/* Lets one request at a time find out about `key`: returns true for the first, and false for others
 * until the key is released or `lifetime` has passed. Also false once the key has been learned. */
bool quirks_reserve(struct quirks *quirks, uint64_t key, int64_t now, int64_t lifetime);
void quirks_release(struct quirks *quirks, uint64_t key);
