/* What has been learned about upstreams and their models, so that only a first request pays to
 * find it out. Threads share the table. It has a fixed size, and a collision only forgets. */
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

/* Adds `part` to a key. Start with 0. Keys differ between tables, so no caller can aim at one. */
uint64_t quirks_key(const struct quirks *quirks, uint64_t key, struct slice part);

/* Adds what is known under `key` to `capabilities`, and says whether there was an entry. */
bool quirks_recall(struct quirks *quirks, uint64_t key, int64_t now,
                   struct capabilities *capabilities);

/* Adds to the entry for `key`, or starts one that lasts `lifetime`. Says whether it was news. */
bool quirks_learn(struct quirks *quirks, uint64_t key, int64_t now, int64_t lifetime,
                  struct capabilities learned);

/* Logs "learned that SUBJECT …", with what `learned` says in words. */
void quirks_log(const struct quirks *quirks, const char *subject, struct capabilities learned);

/* Says whether the caller is the one who should find out about `key`. Others are told no until it
 * has been learned or released, or `lifetime` has passed. */
bool quirks_reserve(struct quirks *quirks, uint64_t key, int64_t now, int64_t lifetime);
void quirks_release(struct quirks *quirks, uint64_t key);
