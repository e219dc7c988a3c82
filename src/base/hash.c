#include "base/hash.h"

#include <endian.h>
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

static uint64_t rotate(uint64_t value, unsigned bits) {
    return value << bits | value >> (64 - bits);
}

static void sip_rounds(uint64_t v[static 4], int count) {
    for (; count; count--) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate(v[1], 13) ^ v[0];
        v[3] = rotate(v[3], 16) ^ v[2];
        v[0] = rotate(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = rotate(v[1], 17) ^ v[2];
        v[3] = rotate(v[3], 21) ^ v[0];
        v[2] = rotate(v[2], 32);
    }
}

/* OpenSSL has SipHash too, but its setup alone takes longer than hashing a request's few short
 * strings here. */
uint64_t hash_keyed(const uint64_t key[static 2], struct slice bytes) {
    uint64_t v[] = {key[0] ^ 0x736f6d6570736575U, key[1] ^ 0x646f72616e646f6dU,
                    key[0] ^ 0x6c7967656e657261U, key[1] ^ 0x7465646279746573U};
    for (size_t at = 0; at <= bytes.size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        bool is_last = bytes.size - at < sizeof word;
        if (!is_last)
            memcpy(&word, bytes.data + at, sizeof word);
        else if (at < bytes.size)
            memcpy(&word, bytes.data + at, bytes.size - at);
        word = le64toh(word) | (is_last ? (uint64_t)bytes.size << 56 : 0);
        v[3] ^= word;
        sip_rounds(v, 2);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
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
