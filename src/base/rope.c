#include "base/rope.h"

enum { MIN_BORROWED_SIZE = 256 };

void rope_borrow(struct rope *rope, struct slice bytes) {
    if (bytes.size >= MIN_BORROWED_SIZE) {
        struct slice head = slice_head(bytes, bytes.size - 1);
        VEC_PUSH(&rope->splices, (struct rope_splice){rope->own.size, head});
        rope->borrowed += head.size;
        bytes = slice_skip(bytes, head.size);
    }
    buf_add(&rope->own, bytes);
}

size_t rope_size(const struct rope *rope) {
    return rope->own.size + rope->borrowed;
}

/* Takes the next stretch of adjacent bytes, at most `most` long. */
static struct slice take(const struct rope *rope, struct rope_cursor *cursor, size_t most) {
    const struct rope_splice *splice =
        cursor->splice < rope->splices.count ? &rope->splices.items[cursor->splice] : NULL;
    if (splice && splice->at == cursor->own) {
        struct slice piece = slice_head(slice_skip(splice->bytes, cursor->within_splice), most);
        cursor->within_splice += piece.size;
        if (cursor->within_splice == splice->bytes.size)
            *cursor = (struct rope_cursor){cursor->own, cursor->splice + 1, 0};
        return piece;
    }
    struct slice own = slice_head(buf_slice(&rope->own), splice ? splice->at : rope->own.size);
    struct slice piece = slice_head(slice_skip(own, cursor->own), most);
    cursor->own += piece.size;
    return piece;
}

size_t rope_read(const struct rope *rope, struct rope_cursor *cursor, char *out, size_t room) {
    size_t copied = 0;
    for (struct slice piece; (piece = take(rope, cursor, room - copied)).size; copied += piece.size)
        memcpy(out + copied, piece.data, piece.size);
    return copied;
}

void rope_flatten(const struct rope *rope, struct buf *out) {
    size_t size = rope_size(rope);
    out->size += rope_read(rope, &(struct rope_cursor){0}, buf_reserve(out, size), size);
}

void rope_free(struct rope *rope) {
    buf_free(&rope->own);
    alloc_free(rope->splices.items);
    *rope = (struct rope){0};
}
