/* Checks, in constant memory, that the text sent so far is a prefix of the complete text that
 * arrives later. */
#pragma once

#include "base/slice.h"

/* A hash of every byte of a text. It is the same however the text was split into pieces. */
struct exact_hash {
    size_t size;
    uint64_t words;
    uint64_t tail; /* the bytes after the last complete 8-byte word */
};

struct exact_hash exact_hash_add(struct exact_hash hash, struct slice text);

static inline bool exact_hash_equal(struct exact_hash a, struct exact_hash b) {
    return a.size == b.size && a.words == b.words && a.tail == b.tail;
}

/* A hash that ignores insignificant white space: at either end of prose, and between the tokens of
 * JSON. Some servers tidy such white space in their final output. */
struct loose_hash {
    size_t size;
    uint64_t hash;
    uint64_t with_spaces; /* `hash` extended by trailing white space, in case more prose follows */
    bool in_string;
    bool escaped;
};

/* `{0}` is the hash of the empty text. */
struct text_hash {
    struct exact_hash exact;
    struct loose_hash loose;
};

void text_hash_add(struct text_hash *text_hash, struct slice text, bool is_json);

/* From best to worst. */
enum agreement {
    AGREES,         /* the complete text starts with the sent text */
    AGREES_LOOSELY, /* they differ only in insignificant white space */
    DISAGREES,
};

/* Compares the sent text with `whole`, the upstream's complete text. If `whole` is only the latest
 * content part, `before` is the hash of the earlier parts as sent; otherwise it is `{0}`. With
 * `was_cut`, anything in `whole` beyond the sent text is ignored. */
enum agreement text_hash_compare(const struct text_hash *sent, struct text_hash before,
                                 struct slice whole, bool is_json, bool was_cut);
