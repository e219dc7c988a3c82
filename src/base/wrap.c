#include "base/wrap.h"

#include "base/utf8.h"

void add_wrapped(struct buf *out, struct slice text, size_t indent, size_t width) {
    for (size_t column = indent; text.size;) {
        struct slice word = slice_take_until(&text, ' ');
        size_t length = utf8_count(word);
        if (column > indent && column + 1 + length > width) {
            buf_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (column > indent) {
            buf_add_char(out, ' ');
            column++;
        }
        buf_add(out, word);
        column += length;
    }
    buf_add_char(out, '\n');
}
