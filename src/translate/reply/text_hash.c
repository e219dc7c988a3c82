#include "translate/reply/text_hash.h"

#include <endian.h>

enum { WORD_SIZE = sizeof(uint64_t) };

static uint64_t mix_in(uint64_t hash, uint64_t value) {
    hash = (hash + value + 1) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

struct exact_hash exact_hash_add(struct exact_hash hash, struct slice text) {
    for (size_t at = 0, step = 0; at < text.size; at += step) {
        size_t filled = hash.size % WORD_SIZE;
        step = filled == 0 && text.size - at >= WORD_SIZE ? WORD_SIZE : 1;
        if (step == WORD_SIZE) {
            memcpy(&hash.tail, text.data + at, WORD_SIZE);
            hash.tail = le64toh(hash.tail);
        } else {
            hash.tail |= (uint64_t)(unsigned char)text.data[at] << 8 * filled;
        }
        hash.size += step;
        if (hash.size % WORD_SIZE == 0)
            hash = (struct exact_hash){hash.size, mix_in(hash.words, hash.tail), 0};
    }
    return hash;
}

/* Stops once the hash covers `most` bytes. */
static struct loose_hash add_loosely(struct loose_hash hash, struct slice text, bool is_json,
                                     size_t most) {
    for (size_t at = 0; at < text.size && hash.size < most; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        bool counts =
            hash.in_string || !(byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t');
        if (counts || (!is_json && hash.size))
            hash.with_spaces = mix_in(hash.with_spaces, byte);
        hash.size += counts;
        hash.hash = counts ? hash.with_spaces : hash.hash;
        if (is_json) {
            hash.in_string ^= byte == '"' && !hash.escaped;
            hash.escaped = byte == '\\' && !hash.escaped;
        }
    }
    return hash;
}

void text_hash_add(struct text_hash *text_hash, struct slice text, bool is_json) {
    text_hash->exact = exact_hash_add(text_hash->exact, text);
    text_hash->loose = add_loosely(text_hash->loose, text, is_json, SIZE_MAX);
}

enum agreement text_hash_compare(const struct text_hash *sent, struct text_hash before,
                                 struct slice whole, bool is_json, bool was_cut) {
    struct exact_hash exact =
        exact_hash_add(before.exact, slice_head(whole, sent->exact.size - before.exact.size));
    if (exact_hash_equal(exact, sent->exact))
        return AGREES;
    struct loose_hash loose =
        add_loosely(before.loose, whole, is_json, was_cut ? sent->loose.size : SIZE_MAX);
    return loose.size == sent->loose.size && loose.hash == sent->loose.hash ? AGREES_LOOSELY
                                                                            : DISAGREES;
}
