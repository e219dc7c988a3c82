/* The Markdown in a text. */
#pragma once

#include "base/slice.h"

enum format {
    FORMAT_EMPHASIS,
    FORMAT_HEADING,
    FORMAT_LIST,
    FORMAT_CODE,
    FORMAT_TABLE,
    FORMAT_COUNT
};

struct layout {
    unsigned formats; /* a bit for each */
    size_t items;     /* lines that start with a bullet or a number */
};

struct layout layout_of(struct slice text);

/* "Markdown headings" and so on. */
const char *format_name(enum format format);

/* Whether `digits`, which lie within `text`, number an item of a list. */
bool is_item_number(struct slice text, struct slice digits);
