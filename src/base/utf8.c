#include "base/utf8.h"

static bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

size_t utf8_char_size(struct slice text) {
    if (text.size == 0)
        return 0;
    const unsigned char *bytes = (const unsigned char *)text.data;
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;
    size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || text.size < size)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    unsigned lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < lowest || bytes[1] > highest)
        return 0;
    for (size_t at = 2; at < size; at++)
        if (!is_continuation(text.data[at]))
            return 0;
    return size;
}

size_t utf8_encode(uint32_t code, char out[static 4]) {
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t at = size - 1; at > 0; at--, code >>= 6)
        out[at] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(leads[size] | code);
    return size;
}

size_t utf8_count(struct slice text) {
    const uint64_t low_bits = UINT64_C(0x0101010101010101);
    size_t count = text.size;
    size_t at = 0;
    for (uint64_t word = 0; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        /* Subtracts the number of continuation bytes. The mask leaves one bit for each such byte,
         * and the multiplication adds up those bits. */
        count -= (word >> 7 & ~(word >> 6) & low_bits) * low_bits >> 56;
    }
    for (; at < text.size; at++)
        count -= is_continuation(text.data[at]);
    return count;
}

struct slice utf8_head(struct slice text, size_t size) {
    while (size > 0 && size < text.size && is_continuation(text.data[size]))
        size--;
    return slice_head(text, size);
}

/* C0 and C1 controls, and Unicode's line separators and bidirectional controls. */
static bool is_terminal_control(struct slice character) {
    const unsigned char *b = (const unsigned char *)character.data;
    if (character.size == 1)
        return b[0] < 0x20 || b[0] == 0x7f;
    if (b[0] == 0xc2)
        return b[1] < 0xa0;
    return b[0] == 0xe2 && ((b[1] == 0x80 && b[2] >= 0xa8 && b[2] <= 0xae) ||
                            (b[1] == 0x81 && b[2] >= 0xa6 && b[2] <= 0xa9));
}

void utf8_add_printable(struct buf *out, struct slice text) {
    while (text.size) {
        struct slice character = slice_head(text, utf8_char_size(text));
        if (character.size == 0 || is_terminal_control(character)) {
            character = slice_head(text, 1);
            buf_add_text(out, "\\x");
            buf_add_hex(out, character);
        } else {
            buf_add(out, character);
        }
        text = slice_skip(text, character.size);
    }
}
