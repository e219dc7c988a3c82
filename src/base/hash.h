/* Hashes and random bytes. */
#pragma once

#include "base/buf.h"

enum { SHA256_SIZE = 32 };

/* Quick, the same in every process, and no defence against chosen input. Chain calls through
 * `seed`, starting with 0. */
uint64_t hash_quick(uint64_t seed, struct slice bytes);

void hash_sha256(struct slice bytes, unsigned char digest[static SHA256_SIZE]);

/* At most 256 unpredictable bytes, from the kernel: OpenSSL's generator takes a megabyte to start.
 */
void random_fill(void *out, size_t size);

/* Appends `size` (at most 32) unpredictable bytes in hexadecimal. */
void random_add_hex(struct buf *out, size_t size);
