#include "base/hash.h"

#include <openssl/sha.h>
#include <unistd.h>

#include "base/alloc.h"

static uint64_t mix(uint64_t value) {
    value *= 0x9e3779b97f4a7c15U;
    return value ^ (value >> 32);
}

uint64_t hash_quick(uint64_t seed, struct slice bytes) {
    uint64_t hash = mix(seed + bytes.size + 1);
    uint64_t word = 0;
    size_t at = 0;
    for (; at + sizeof word <= bytes.size; at += sizeof word) {
        memcpy(&word, bytes.data + at, sizeof word);
        hash = mix(hash ^ word);
    }
    for (word = 0; at < bytes.size; at++)
        word = word << 8 | (unsigned char)bytes.data[at];
    return mix(mix(hash ^ word));
}

void hash_sha256(struct slice bytes, unsigned char digest[static SHA256_SIZE]) {
    alloc_checked(SHA256((const unsigned char *)bytes.data, bytes.size, digest));
}

void random_fill(void *out, size_t size) {
    if (getentropy(out, size) != 0)
        abort();
}

void random_add_hex(struct buf *out, size_t size) {
    char bytes[32];
    size = MIN(size, sizeof bytes);
    random_fill(bytes, size);
    buf_add_hex(out, (struct slice){bytes, size});
}
