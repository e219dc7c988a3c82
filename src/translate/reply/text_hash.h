/* Checks in constant memory that the text sent so far is the start of a text that comes whole. */
#pragma once

#include "base/slice.h"

/* A hash of every byte, which does not depend on how the text was divided. */
struct exact_hash {
    size_t size;
    uint64_t words;
    uint64_t tail; /* the bytes after the last whole word of eight */
};

struct exact_hash exact_hash_add(struct exact_hash hash, struct slice text);

static inline bool exact_hash_equal(struct exact_hash a, struct exact_hash b) {
    return a.size == b.size && a.words == b.words && a.tail == b.tail;
}

/* A hash that leaves out white space that means nothing: at either end of prose, and between the
 * tokens of JSON. Some servers tidy that in their final output. */
struct loose_hash {
    size_t size;
    uint64_t hash;
    uint64_t with_spaces; /* the latest ones too, which count if more prose follows */
    bool in_string;
    bool escaped;
};

/* `{0}` is that of no text. */
struct text_hash {
    struct exact_hash exact;
    struct loose_hash loose;
};

void text_hash_add(struct text_hash *text_hash, struct slice text, bool is_json);

/* From best to worst. */
enum agreement {
    AGREES,         /* the whole text starts with what was sent */
    AGREES_LOOSELY, /* they differ only in white space that means nothing */
    DISAGREES,
};

/* `before` is the part of `sent` that precedes `whole`. With `was_cut`, what follows the sent text
 * does not matter. */
enum agreement text_hash_compare(const struct text_hash *sent, struct text_hash before,
                                 struct slice whole, bool is_json, bool was_cut);
