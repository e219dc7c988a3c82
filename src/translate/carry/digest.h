/* A keyed hash of JSON values that ignores how they are spelt. It is Poly1305, which is five times
 * as fast as SHA-256. Reusing its key is safe here, since no result is ever shown to anyone. */
#pragma once

#include "base/hash.h"
#include "json/json.h"

enum { DIGEST_SIZE = 16 };

/* `{0}` has no key, and only collects in `pending` the bytes that it would hash. */
struct digest {
    const unsigned char *key; /* SHA256_SIZE bytes, borrowed */
    struct evp_mac_ctx_st *mac;
    struct buf pending; /* small pieces, since each call to the library has a cost */
};

struct digest digest_new(const unsigned char key[static SHA256_SIZE]);
struct digest digest_copy(const struct digest *digest);
void digest_free(struct digest *digest);

/* Gives the hash of all that was added, and starts again. */
void digest_finish(struct digest *digest, unsigned char out[static DIGEST_SIZE]);

/* A value is its bytes, then a count and a letter for its kind. Read from the end, such a sequence
 * has one meaning, so different values never give the same bytes. */
void digest_end_value(struct digest *digest, uint64_t count, char kind);
void digest_add_text(struct digest *digest, struct slice text);

/* Ignores the order of keys, the spelling of strings and numbers, and null against empty. */
void digest_add_json(struct digest *digest, const json *value);

/* Adds a string as one part of a text. Returns its share of the count that must end the text. */
size_t digest_add_part(struct digest *digest, const json *string);
