/* How alike two texts are, by the words that they share. */
#pragma once

#include "base/arena.h"

/* Sorted hashes. In scripts written without spaces, each character is a word. */
struct words {
    uint64_t *hashes;
    size_t count;
};

struct words words_of(struct arena *arena, struct slice text);

/* Whether the word has a digit in it. */
bool word_is_figure(uint64_t hash);

/* From 0, the same words in any order and case, to 1, none in common (Dice's coefficient). */
double words_distance(struct words a, struct words b);
