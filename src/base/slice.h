/* Borrowed bytes. They may hold NUL and need not end in one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

/* For small functions that are usually passed string literals, so that strlen() is folded away. */
#define ALWAYS_INLINE __attribute__((always_inline)) static inline

struct slice {
    const char *data;
    size_t size;
};

/* The slice of a string literal: SLICE_INIT in a static initializer, and S anywhere else. */
#define SLICE_INIT(literal)                                                                        \
    { "" literal, sizeof(literal) - 1 }
#define S(literal) ((struct slice)SLICE_INIT(literal))

/* The arguments for "%.*s". */
#define SLICE_ARGS(s) (int)(s).size, (s).size ? (s).data : ""

/* The slice of a C string; empty for NULL. */
ALWAYS_INLINE struct slice slice_of(const char *text) {
    return (struct slice){text, text ? strlen(text) : 0};
}

ALWAYS_INLINE bool slice_equal(struct slice a, struct slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

ALWAYS_INLINE bool slice_is(struct slice s, const char *text) {
    return slice_equal(s, slice_of(text));
}

/* At most the first `size` bytes. */
ALWAYS_INLINE struct slice slice_head(struct slice s, size_t size) {
    return (struct slice){s.data, size < s.size ? size : s.size};
}

/* The bytes after the first `size`. */
ALWAYS_INLINE struct slice slice_skip(struct slice s, size_t size) {
    return size < s.size ? (struct slice){s.data + size, s.size - size} : S("");
}

ALWAYS_INLINE bool slice_starts_with(struct slice s, const char *prefix) {
    return slice_is(slice_head(s, strlen(prefix)), prefix);
}

ALWAYS_INLINE bool slice_is_nocase(struct slice s, const char *text) {
    return s.size == strlen(text) && (s.size == 0 || strncasecmp(s.data, text, s.size) == 0);
}

/* Like strcmp(). */
int slice_order(struct slice a, struct slice b);

bool slice_ends_with(struct slice s, const char *suffix);
bool slice_contains(struct slice s, const char *text);
bool slice_contains_nocase(struct slice s, const char *text);

/* Whether `s` equals one of the names in a NULL-terminated list. */
bool slice_is_among(struct slice s, const char *const *names);

/* Removes the prefix or suffix from `*s` if present, and returns whether it was present. */
bool slice_take_prefix(struct slice *s, const char *prefix);
bool slice_take_suffix(struct slice *s, const char *suffix);

/* Returns the bytes before the first `separator`, or all bytes if there is no separator. Removes
 * the returned bytes and the separator from `*s`. */
struct slice slice_take_until(struct slice *s, char separator);

/* Without ASCII white space at either end. */
struct slice slice_trim(struct slice s);

/* Parses a decimal number. Returns false if `s` is empty, has any non-digit, or overflows. */
bool slice_to_uint(struct slice s, uint64_t *value);

/* A NUL-terminated copy. Release with alloc_free(). */
char *slice_dup(struct slice s);
