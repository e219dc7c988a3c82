#include "translate/reply/digest.h"

/* A byte at a time, so that the hash does not depend on how the text was divided. */
static uint64_t mix_in(uint64_t hash, char byte) {
    hash = (hash + (unsigned char)byte + 1) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

ALWAYS_INLINE void add_byte(struct digest *digest, char byte, bool is_json) {
    digest->size++;
    digest->hash = mix_in(digest->hash, byte);
    bool is_space = byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
    bool counts = !is_space || digest->in_string;
    if (counts || (!is_json && digest->loose_size))
        digest->loose_hash_with_spaces = mix_in(digest->loose_hash_with_spaces, byte);
    if (counts) {
        digest->loose_size++;
        digest->loose_hash = digest->loose_hash_with_spaces;
    }
    if (is_json) {
        digest->in_string ^= byte == '"' && !digest->escaped;
        digest->escaped = byte == '\\' && !digest->escaped;
    }
}

void digest_add(struct digest *digest, struct slice text, bool is_json) {
    struct digest sum = *digest; /* a local stays in registers */
    for (size_t at = 0; at < text.size; at++)
        add_byte(&sum, text.data[at], is_json);
    *digest = sum;
}

struct text_check text_check_start(const struct digest *sent, struct digest before) {
    return (struct text_check){sent, before, before.size == sent->size,
                               before.loose_size == sent->loose_size};
}

void text_check_add(struct text_check *check, struct slice text, bool is_json) {
    const struct digest *sent = check->sent;
    struct text_check c = *check;
    for (size_t at = 0; at < text.size && !c.starts_exactly; at++) {
        add_byte(&c.whole, text.data[at], is_json);
        if (c.whole.size == sent->size)
            c.starts_exactly = c.whole.hash == sent->hash;
        if (c.whole.loose_size == sent->loose_size)
            c.starts_loosely = c.whole.loose_hash == sent->loose_hash;
    }
    *check = c;
}

enum agreement text_check_end(const struct text_check *check, bool was_cut) {
    if (check->starts_exactly)
        return AGREES;
    bool has_more = check->whole.loose_size > check->sent->loose_size;
    return check->starts_loosely && (was_cut || !has_more) ? AGREES_LOOSELY : DISAGREES;
}
