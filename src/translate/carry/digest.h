/* A keyed hash of JSON values that ignores how they are spelt. It uses Poly1305, which is five
 * times as fast as SHA-256. Reusing a Poly1305 key is safe here, since no hash is ever shown to
 * anyone. */
#pragma once

#include "base/hash.h"
#include "json/json.h"

enum { DIGEST_SIZE = 16 };

/* A `{0}` digest has no key, and only collects its input in `pending`. */
struct digest {
    const unsigned char *key; /* SHA256_SIZE bytes, borrowed */
    struct evp_mac_ctx_st *mac;
    struct buf pending; /* batches small pieces, since each OpenSSL call has a cost */
};

struct digest digest_new(const unsigned char key[static SHA256_SIZE]);
struct digest digest_copy(const struct digest *digest);
void digest_free(struct digest *digest);

/* Writes the hash of everything added so far, and resets the digest. */
void digest_finish(struct digest *digest, unsigned char out[static DIGEST_SIZE]);

/* Marks the end of a value. Each value is hashed as its bytes, then a count, then a letter for its
 * kind. This encoding can be parsed from the end, so different values never give the same bytes. */
void digest_end_value(struct digest *digest, uint64_t count, char kind);
void digest_add_text(struct digest *digest, struct slice text);

/* Ignores the order of keys, the spelling of strings and numbers, and the difference between null
 * and empty. */
void digest_add_json(struct digest *digest, const json *value);

/* Hashes a JSON string as one piece of a longer text, and returns the number of bytes hashed. After
 * the last piece, pass the sum of those numbers to digest_end_value(). */
size_t digest_add_part(struct digest *digest, const json *string);
