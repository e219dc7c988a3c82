/* cJSON rounds numbers, cuts strings at \u0000, rejects unpaired surrogates and copies every byte.
 * So cJSON is given only a skeleton of the document, in which each key is "" and each scalar is
 * null. skeleton_build() makes the skeleton, validates the real keys and scalars, and records where
 * each lies in the source. */
#pragma once

#include "json/json.h"

/* Where a key or value lies in the source. Spans are listed in order of their start. */
struct span {
    uint32_t start;
    uint32_t size;
    uint32_t type; /* the value's kind and escape flags, as in node.h */
};

enum {
    /* The most skeleton text for one span: a placeholder such as null, or a pair of brackets, and
     * the commas that follow. */
    MAX_TEXT_PER_SPAN = 8,
    INLINE_SPANS = 384,
};

struct skeleton {
    char *text; /* ends in a NUL */
    size_t size;
    struct span *spans;
    size_t capacity;
    /* Initial storage, so that most documents need no heap allocation. */
    struct span first_spans[INLINE_SPANS];
    char first_text[(INLINE_SPANS + 1) * MAX_TEXT_PER_SPAN];
};

/* `skeleton` may be uninitialised. Call skeleton_free() afterwards, even if this fails. */
bool skeleton_build(struct skeleton *skeleton, struct slice source, size_t max_values,
                    struct claim *memory, struct json_error *error);

/* The source offset of the last token that begins at or before `stop` in the skeleton's text. */
size_t skeleton_locate(const struct skeleton *skeleton, const char *stop);

void skeleton_free(struct skeleton *skeleton);
