#include "base/buf.h"

#include <ctype.h>
#include <stdio.h>

#include "base/alloc.h"

enum { FIRST_CAPACITY = 127 };

void buf_grow(struct buf *buf, size_t more) {
    size_t doubled = MAX(buf->capacity * 2, FIRST_CAPACITY);
    buf->capacity = MAX(buf->size + more, doubled);
    buf->data = alloc_resize(buf->data, buf->capacity);
}

void buf_add_int(struct buf *buf, int64_t value) {
    char digits[20];
    size_t at = sizeof digits;
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do
        digits[--at] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        digits[--at] = '-';
    buf_add(buf, (struct slice){digits + at, sizeof digits - at});
}

void buf_add_hex(struct buf *buf, struct slice bytes) {
    static const char digits[] = "0123456789abcdef";
    for (size_t at = 0; at < bytes.size; at++) {
        buf_add_char(buf, digits[(unsigned char)bytes.data[at] >> 4]);
        buf_add_char(buf, digits[bytes.data[at] & 15]);
    }
}

void buf_add_percent_encoded(struct buf *out, struct slice text, const char *kept) {
    for (size_t at = 0; at < text.size; at++) {
        unsigned char c = (unsigned char)text.data[at];
        if (isalnum(c) || (c && strchr(kept, c)))
            buf_add_char(out, (char)c);
        else
            buf_printf(out, "%%%02X", c);
    }
}

static int hex_value(char digit) {
    return (digit & 15) + (digit > '9' ? 9 : 0);
}

void buf_add_percent_decoded(struct buf *out, struct slice text) {
    for (size_t at = 0; at < text.size; at++) {
        const char *c = text.data + at;
        bool is_escape = *c == '%' && at + 2 < text.size && isxdigit((unsigned char)c[1]) &&
                         isxdigit((unsigned char)c[2]);
        buf_add_char(out, (char)(is_escape ? hex_value(c[1]) << 4 | hex_value(c[2]) : *c));
        at += is_escape ? 2 : 0;
    }
}

void buf_vprintf(struct buf *buf, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    char *end = buf_reserve(buf, 1);
    size_t room = buf->capacity - buf->size;
    int printed = vsnprintf(end, room, format, args);
    size_t size = printed > 0 ? (size_t)printed : 0;
    if (size >= room)
        vsnprintf(buf_reserve(buf, size + 1), size + 1, format, again);
    buf->size += size;
    va_end(again);
}

void buf_printf(struct buf *buf, const char *format, ...) {
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

bool explain(struct buf *why, const char *format, ...) {
    va_list args;
    va_start(args, format);
    buf_vprintf(why, format, args);
    va_end(args);
    return false;
}

void buf_set(struct buf *buf, struct slice bytes) {
    buf_clear(buf);
    buf_add(buf, bytes);
}

const char *buf_text(struct buf *buf) {
    *buf_reserve(buf, 1) = '\0';
    return buf->data;
}

void buf_drop(struct buf *buf, size_t size) {
    if (size == 0)
        return;
    buf->size -= size;
    memmove(buf->data, buf->data + size, buf->size);
}

struct buf buf_take(struct buf *buf) {
    struct buf taken = *buf;
    *buf = (struct buf){0};
    return taken;
}

void buf_free(struct buf *buf) {
    alloc_free(buf->data);
    *buf = (struct buf){0};
}
