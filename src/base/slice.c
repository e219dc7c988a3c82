#include "base/slice.h"

#include <ctype.h>

#include "base/alloc.h"

int slice_order(struct slice a, struct slice b) {
    int order = a.size && b.size ? memcmp(a.data, b.data, MIN(a.size, b.size)) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool slice_ends_with(struct slice s, const char *suffix) {
    size_t size = strlen(suffix);
    return s.size >= size && slice_is(slice_skip(s, s.size - size), suffix);
}

bool slice_contains(struct slice s, const char *text) {
    return s.size && memmem(s.data, s.size, text, strlen(text));
}

bool slice_contains_nocase(struct slice s, const char *text) {
    size_t size = strlen(text);
    for (size_t at = 0; at + size <= s.size; at++)
        if (size == 0 || (tolower((unsigned char)s.data[at]) == tolower((unsigned char)*text) &&
                          strncasecmp(s.data + at, text, size) == 0))
            return true;
    return false;
}

bool slice_is_among(struct slice s, const char *const *names) {
    for (; *names; names++)
        if (slice_is(s, *names))
            return true;
    return false;
}

bool slice_take_prefix(struct slice *s, const char *prefix) {
    bool found = slice_starts_with(*s, prefix);
    if (found)
        *s = slice_skip(*s, strlen(prefix));
    return found;
}

bool slice_take_suffix(struct slice *s, const char *suffix) {
    bool found = slice_ends_with(*s, suffix);
    if (found)
        s->size -= strlen(suffix);
    return found;
}

struct slice slice_take_until(struct slice *s, char separator) {
    const char *found = s->size ? memchr(s->data, separator, s->size) : NULL;
    struct slice head = slice_head(*s, found ? (size_t)(found - s->data) : s->size);
    *s = slice_skip(slice_skip(*s, head.size), 1);
    return head;
}

struct slice slice_trim(struct slice s) {
    while (s.size && isspace((unsigned char)s.data[0]))
        s = slice_skip(s, 1);
    while (s.size && isspace((unsigned char)s.data[s.size - 1]))
        s.size--;
    return s;
}

bool slice_to_uint(struct slice s, uint64_t *value) {
    uint64_t sum = 0;
    for (size_t at = 0; at < s.size; at++) {
        unsigned digit = (unsigned)(s.data[at] - '0');
        if (digit > 9 || sum > (UINT64_MAX - digit) / 10)
            return false;
        sum = sum * 10 + digit;
    }
    if (s.size)
        *value = sum;
    return s.size > 0;
}

char *slice_dup(struct slice s) {
    char *copy = alloc_bytes(s.size + 1);
    if (s.size)
        memcpy(copy, s.data, s.size);
    copy[s.size] = '\0';
    return copy;
}
