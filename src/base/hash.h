/* Hashes and random bytes. */
#pragma once

#include "base/buf.h"

enum { SHA256_SIZE = 32 };

/* A fast hash that is the same in every process. An attacker can make it collide. To hash several
 * parts, start with a `seed` of 0 and pass each result as the next seed. */
uint64_t hash_quick(uint64_t seed, struct slice bytes);

/* SipHash-2-4, for input that a client chooses: nobody can craft a collision without the key. */
uint64_t hash_keyed(const uint64_t key[static 2], struct slice bytes);

void hash_sha256(struct slice bytes, unsigned char digest[static SHA256_SIZE]);

/* Fills in at most 256 unpredictable bytes. They come from the kernel, because OpenSSL's generator
 * takes a megabyte of memory to start. */
void random_fill(void *out, size_t size);

/* Appends `size` (at most 32) unpredictable bytes in hexadecimal. */
void random_add_hex(struct buf *out, size_t size);
