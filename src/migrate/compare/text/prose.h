/* A text as a set of terms: its words, numbers and symbols, and each pair of adjacent ones. No
 * language is treated specially. In scripts written without spaces, each character is a word. */
#pragma once

#include "base/arena.h"

/* If the same term occurs as several kinds, in one text or across texts, it counts as the kind that
 * comes last here. For example, "Oslo" is a TERM_WORD at the start of a sentence, but counts as a
 * TERM_NAME if it also occurs within one. */
enum term_kind {
    TERM_PAIR,
    TERM_WORD,
    TERM_SYMBOL, /* an operator, a Markdown mark or an emoji; also a pair that has one */
    TERM_NAME,   /* a capitalised word within a sentence */
    TERM_NUMBER,
    TERM_KIND_COUNT
};

struct term {
    uint64_t key;      /* a hash that ignores ASCII case */
    struct slice text; /* within the text */
    uint64_t skipping; /* for the pair "A B" in "A B C": the key of the pair "A C"; or 0 */
    enum term_kind kind;
    bool is_pair;
};

struct prose {
    struct term *terms; /* sorted by key, each once */
    size_t count;
    size_t length; /* in words; two characters of a script without spaces count as one */
};

/* Borrows the text. */
struct prose prose_of(struct arena *arena, struct slice text);

/* NULL if the text lacks the term. */
const struct term *prose_find(const struct prose *prose, uint64_t key);

/* Whether a term is an ordinary word or a pair. These are so many, and vary so freely, that they
 * would drown out symbols, names and numbers, so they are tested separately. */
static inline bool is_plain(enum term_kind kind) {
    return kind <= TERM_WORD;
}

/* 1 minus Dice's coefficient: 0 for the same terms in any order, 1 for none in common. */
double prose_distance(const struct prose *a, const struct prose *b);

/* Combines two keys into one. The order matters. */
static inline uint64_t hash_then(uint64_t first, uint64_t second) {
    uint64_t mixed = (first * 31 + second + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed ^ mixed >> 29;
}
