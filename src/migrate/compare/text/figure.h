/* Reads the numbers in a text, however they are written: "1,200", "1.200,0", "twelve hundred". */
#pragma once

#include "migrate/compare/text/language.h"

struct figure {
    size_t length;    /* in words; 0 if there is no figure */
    uint64_t hash;    /* of its value */
    bool is_doubtful; /* it may be an ordinary word, as "one" often is */
};

/* The figure that starts at word `at`. */
struct figure figure_at(size_t language, struct words words, size_t at);

/* The place in the list of units of that of the figure from word `first` up to `end`; else -1. */
int unit_of_figure(size_t language, struct words words, size_t first, size_t end);
