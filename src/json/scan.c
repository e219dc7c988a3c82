#include "json/scan.h"

#include <ctype.h>

#include "base/utf8.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

const char *skip_plain_ascii(const char *at, const char *end) {
    for (uint64_t word = 0; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        /* Tests eight bytes at once. A byte's top bit in `tops` is set if the byte is not ASCII, or
         * if a subtraction wraps around. That happens for a control character, and for a quote or
         * backslash, which the XOR has made zero. */
        uint64_t tops = word | (word - EACH_BYTE(' ')) | ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
                        ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1));
        if (tops & EACH_BYTE(0x80))
            break;
    }
    while (at < end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

/* The length of the valid escape that `text` starts with, or 0. */
static size_t escape_size(struct slice text) {
    if (text.size < 2 || text.data[1] == '\0')
        return 0;
    if (text.data[1] != 'u')
        return strchr("\"\\/bfnrt", text.data[1]) ? 2 : 0;
    for (size_t at = 2; at < 6; at++)
        if (at >= text.size || !isxdigit((unsigned char)text.data[at]))
            return 0;
    return 6;
}

struct string_scan scan_string_portable(const char *at, const char *end) {
    unsigned escapes = 0;
    for (size_t size = 0;; at += size) {
        at = skip_plain_ascii(at, end);
        if (at == end)
            return (struct string_scan){.stop = at, .fault = "unterminated string"};
        if (*at == '"')
            return (struct string_scan){.stop = at, .escapes = escapes};
        if ((unsigned char)*at < 0x20)
            return (struct string_scan){.stop = at, .fault = "control character in a string"};
        struct slice rest = {at, (size_t)(end - at)};
        bool escape = *at == '\\';
        size = escape ? escape_size(rest) : utf8_char_size(rest);
        if (size == 0)
            return (struct string_scan){.stop = at,
                                        .fault = escape ? "invalid escape" : "invalid UTF-8"};
        if (escape)
            escapes |= at[1] == 'u' || at[1] == '/' ? ESCAPES_ANY | ESCAPES_OPTIONAL : ESCAPES_ANY;
    }
}

struct string_scan scan_long_string(const char *at, const char *end) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi")) {
        unsigned escapes = 0;
        const char *quote = scan_string_avx2(at, end, &escapes);
        if (quote)
            return (struct string_scan){.stop = quote, .escapes = escapes};
    }
#endif
    return scan_string_portable(at, end);
}
