/* A growable byte buffer. `{0}` is empty. */
#pragma once

#include <stdarg.h>

#include "base/slice.h"

struct buf {
    char *data;
    size_t size;
    size_t capacity;
};

void buf_grow(struct buf *buf, size_t more);

/* Makes room for `more` bytes, and returns where to write them. Does not change `size`. */
ALWAYS_INLINE char *buf_reserve(struct buf *buf, size_t more) {
    if (__builtin_expect(!buf->data || buf->capacity - buf->size < more, 0))
        buf_grow(buf, more);
    return buf->data + buf->size;
}

ALWAYS_INLINE void buf_add(struct buf *buf, struct slice bytes) {
    if (bytes.size) {
        memcpy(buf_reserve(buf, bytes.size), bytes.data, bytes.size);
        buf->size += bytes.size;
    }
}

ALWAYS_INLINE void buf_add_text(struct buf *buf, const char *text) {
    buf_add(buf, slice_of(text));
}

ALWAYS_INLINE void buf_add_char(struct buf *buf, char c) {
    *buf_reserve(buf, 1) = c;
    buf->size++;
}

/* Valid until the buffer next changes. */
static inline struct slice buf_slice(const struct buf *buf) {
    return (struct slice){buf->data, buf->size};
}

/* Empties the buffer and keeps its memory. */
static inline void buf_clear(struct buf *buf) {
    buf->size = 0;
}

void buf_add_int(struct buf *buf, int64_t value);
void buf_add_hex(struct buf *buf, struct slice bytes);

/* Appends `text` percent-encoded, except for ASCII letters, digits and the characters in `kept`. */
void buf_add_percent_encoded(struct buf *out, struct slice text, const char *kept);

/* Appends `text` with each %XX decoded. Any other % is kept. */
void buf_add_percent_decoded(struct buf *out, struct slice text);

__attribute__((format(printf, 2, 3))) void buf_printf(struct buf *buf, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buf_vprintf(struct buf *buf, const char *format,
                                                       va_list args);

/* Appends the cause of a failure to `why`. Returns false, for `return explain(...)`. */
__attribute__((format(printf, 2, 3))) bool explain(struct buf *why, const char *format, ...);

/* The plural ending for that count, as in "%zu line%s". */
static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

void buf_set(struct buf *buf, struct slice bytes);

/* The contents as a C string, valid until the buffer next changes. */
const char *buf_text(struct buf *buf);

/* Removes the first `size` bytes. */
void buf_drop(struct buf *buf, size_t size);

/* Moves the contents out, leaving an empty buffer. */
struct buf buf_take(struct buf *buf);

/* Frees the memory. The buffer is then empty, and can be used again. */
void buf_free(struct buf *buf);
