#include "base/percent.h"

#include <ctype.h>

static int hex_value(char digit) {
    return (digit & 15) + (digit > '9' ? 9 : 0);
}

void percent_decode(struct slice text, struct buf *out) {
    for (size_t at = 0; at < text.size; at++) {
        const char *c = text.data + at;
        bool is_escape = *c == '%' && at + 2 < text.size && isxdigit((unsigned char)c[1]) &&
                         isxdigit((unsigned char)c[2]);
        buf_add_char(out, (char)(is_escape ? hex_value(c[1]) << 4 | hex_value(c[2]) : *c));
        at += is_escape ? 2 : 0;
    }
}
