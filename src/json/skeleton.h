/* cJSON rounds numbers, cuts strings at \u0000, rejects half an emoji and copies every byte. So it
 * is given only a skeleton of the document, in which each key is "" and each scalar is null. This
 * pass validates those tokens, and notes where each lies in the source. */
#pragma once

#include "json/json.h"

/* Where a key or value lies in the source. They are listed in the order in which they begin. */
struct span {
    uint32_t start;
    uint32_t size;
    uint32_t type; /* as node.h has it */
};

enum {
    /* A span accounts for its stand-in, a closing bracket and the commas after each. */
    TEXT_A_SPAN = 8,
    SPANS_IN_PLACE = 384,
};

struct skeleton {
    char *text; /* ends in a NUL */
    size_t size;
    struct span *spans;
    size_t capacity;
    /* Most documents need no more than these. */
    struct span first_spans[SPANS_IN_PLACE];
    char first_text[(SPANS_IN_PLACE + 1) * TEXT_A_SPAN];
};

/* `skeleton` needs no preparing, and skeleton_free() whether or not this fails. */
bool skeleton_build(struct skeleton *skeleton, struct slice source, size_t max_values,
                    struct json_error *error);

/* The source offset of the last token that begins at or before `stop` in the skeleton's text. */
size_t skeleton_locate(const struct skeleton *skeleton, const char *stop);

void skeleton_free(struct skeleton *skeleton);
