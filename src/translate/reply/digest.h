/* Checks in constant memory that the text sent so far is the start of a text that comes whole. */
#pragma once

#include "base/slice.h"

/* `{0}` is that of no text. The loose hash leaves out white space that means nothing: at either end
 * of prose, and between the tokens of JSON. Some servers tidy that in their final output. */
struct digest {
    size_t size;
    uint64_t hash;
    size_t loose_size;
    uint64_t loose_hash;
    uint64_t loose_hash_with_spaces; /* the latest ones too, which count if more prose follows */
    bool in_string;
    bool escaped;
};

void digest_add(struct digest *digest, struct slice text, bool is_json);

/* From best to worst. */
enum agreement {
    AGREES,         /* the whole text starts with what was sent */
    AGREES_LOOSELY, /* they differ only in white space that means nothing */
    DISAGREES,
};

struct text_check {
    const struct digest *sent;
    struct digest whole;
    bool starts_exactly;
    bool starts_loosely;
};

/* `before` is the part of `sent` that precedes the whole text. */
struct text_check text_check_start(const struct digest *sent, struct digest before);

/* The whole text may be given in several pieces. */
void text_check_add(struct text_check *check, struct slice text, bool is_json);

/* With `was_cut`, what follows the sent text does not matter. */
enum agreement text_check_end(const struct text_check *check, bool was_cut);
