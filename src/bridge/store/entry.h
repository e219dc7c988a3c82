/* The format of an entry in the store: an opaque name derived from a secret, and a value encrypted
 * under that secret. See docs/security.md. */
#pragma once

#include "base/buf.h"
#include "bridge/store/store.h"

/* The braces are a hash tag, which puts all entries in one slot of a cluster. */
#define ENTRY_PREFIX "c2r:{carry}"

/* How much longer an entry is than its value: the version, the nonce and the tag. */
enum { ENTRY_OVERHEAD = 1 + 12 + 16 };

/* All three append to `out`. */
void entry_name(const struct store_secret *secret, struct buf *out);
void entry_encrypt(const struct store_secret *secret, struct slice value, struct buf *out);

/* Returns false, and appends nothing, unless entry_encrypt() made `entry` with this secret. */
bool entry_decrypt(const struct store_secret *secret, struct slice entry, struct buf *out);
