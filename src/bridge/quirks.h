/* The table of quirks: capabilities learned about upstreams and their models, so that later
 * requests need not discover them again. Threads share the table. It has a fixed size, and when two
 * keys collide, the older entry is lost. */
#pragma once

#include "base/clock.h"
#include "translate/capabilities.h"

/* Servers get upgraded, so every entry expires after this long. */
#define QUIRKS_LIFETIME (3600 * SECOND)

struct quirks;

/* `log`, which may be NULL, is called from any thread with a sentence for each thing learned. */
struct quirks *quirks_new(void (*log)(const char *sentence));
void quirks_free(struct quirks *quirks);

/* Forgets everything, as after a restart. */
void quirks_forget(struct quirks *quirks);

/* The functions below accept a NULL table, which remembers nothing. */

/* Builds a table key from parts: pass a `key` of 0 with the first part, and then each result with
 * the next. The hash uses a secret, so a client cannot make its key collide with another's. */
uint64_t quirks_key(const struct quirks *quirks, uint64_t key, struct slice part);

/* Adds the entry for `key` to `capabilities`. Returns whether there was an entry. */
bool quirks_recall(struct quirks *quirks, uint64_t key, int64_t now,
                   struct capabilities *capabilities);

/* Adds `learned` to the entry for `key`, or starts an entry that lasts `lifetime`. Returns whether
 * any of `learned` was new. */
bool quirks_learn(struct quirks *quirks, uint64_t key, int64_t now, int64_t lifetime,
                  struct capabilities learned);

/* Logs "learned that SUBJECT …", followed by a description of `learned`. */
void quirks_log(const struct quirks *quirks, const char *subject, struct capabilities learned);

/* Reserves `key` until quirks_release(), or for `lifetime`. Returns false if the key is already
 * reserved or has an entry. One use is to let only one request at a time identify a server. */
bool quirks_reserve(struct quirks *quirks, uint64_t key, int64_t now, int64_t lifetime);
void quirks_release(struct quirks *quirks, uint64_t key);
