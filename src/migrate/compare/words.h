/* How alike two texts are, by the words that they share. */
#pragma once

#include "base/arena.h"

/* The sorted hashes of a text's words. In scripts written without spaces, a character is a word. */
struct words {
    uint64_t *hashes;
    size_t count;
};

struct words words_of(struct arena *arena, struct slice text);

/* Whether the word has a digit in it. */
bool word_has_digit(uint64_t hash);

/* 1 minus Dice's coefficient: 0 for the same words in any order and case, 1 for none in common. */
double words_distance(struct words a, struct words b);
