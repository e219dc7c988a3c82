/* UTF-8. Text decoded from JSON may also hold half a surrogate pair, encoded like a code point. */
#pragma once

#include "base/buf.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The text without the byte-order mark that it may start with. */
static inline struct slice utf8_skip_bom(struct slice text) {
    return slice_starts_with(text, UTF8_BOM) ? slice_skip(text, strlen(UTF8_BOM)) : text;
}

/* Whether the text starts with the byte-order mark of UTF-16, and so is not UTF-8. */
static inline bool has_utf16_bom(struct slice text) {
    return slice_starts_with(text, "\xff\xfe") || slice_starts_with(text, "\xfe\xff");
}

/* The size of the well-formed character at the start of `text`; 0 if there is none. */
size_t utf8_char_size(struct slice text);

/* Writes a code point, or a lone surrogate, and returns its length. */
size_t utf8_encode(uint32_t code, char out[static 4]);

size_t utf8_count(struct slice text);

/* The first `size` bytes of `text`, or fewer so as not to cut a character. */
struct slice utf8_head(struct slice text, size_t size);

/* Appends `text` made safe for a terminal: control characters and invalid bytes become \xNN. */
void utf8_add_printable(struct buf *out, struct slice text);
