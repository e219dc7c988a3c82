#include "server/observe/traces/traceparent.h"

#include <openssl/crypto.h>

/* Takes the next field, which must be `size` bytes in lower-case hexadecimal. */
static bool take_field(struct slice *text, unsigned char *out, size_t size) {
    struct slice field = slice_take_until(text, '-');
    if (field.size != 2 * size)
        return false;
    for (size_t at = 0; at < field.size; at++) {
        unsigned char c = (unsigned char)field.data[at];
        int digit = OPENSSL_hexchar2int(c);
        if (digit < 0 || (c >= 'A' && c <= 'F'))
            return false;
        out[at / 2] = (unsigned char)(at % 2 ? out[at / 2] | digit : digit << 4);
    }
    return true;
}

bool traceparent_parse(struct traceparent *parent, struct slice text) {
    static const unsigned char zeros[TRACE_ID_SIZE];
    enum { VERSION_0_SIZE = 55 }; /* a later version may add fields */
    unsigned char version = 0;
    unsigned char flags = 0;
    size_t size = text.size;
    bool is_valid =
        take_field(&text, &version, 1) && take_field(&text, parent->trace_id, TRACE_ID_SIZE) &&
        take_field(&text, parent->span_id, SPAN_ID_SIZE) && take_field(&text, &flags, 1);
    parent->is_sampled = flags & 1;
    return is_valid && version != 0xff && (version != 0 || size == VERSION_0_SIZE) &&
           memcmp(parent->trace_id, zeros, TRACE_ID_SIZE) != 0 &&
           memcmp(parent->span_id, zeros, SPAN_ID_SIZE) != 0;
}

void traceparent_write(const struct traceparent *parent, struct buf *out) {
    buf_add_text(out, "00-");
    buf_add_hex(out, (struct slice){(const char *)parent->trace_id, TRACE_ID_SIZE});
    buf_add_char(out, '-');
    buf_add_hex(out, (struct slice){(const char *)parent->span_id, SPAN_ID_SIZE});
    buf_add_text(out, parent->is_sampled ? "-01" : "-00");
}
