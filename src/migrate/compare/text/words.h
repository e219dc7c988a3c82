/* Splits a text into words. In scripts written without spaces, each character is a word. */
#pragma once

#include "base/arena.h"

enum script {
    SCRIPT_DIGITS,
    SCRIPT_LATIN,
    SCRIPT_GREEK,
    SCRIPT_CYRILLIC,
    /* From here on, there are no capital letters. */
    SCRIPT_HEBREW,
    SCRIPT_ARABIC,
    SCRIPT_OTHER,
    /* From here on, each character is a word. */
    SCRIPT_THAI,
    SCRIPT_HANGUL,
    SCRIPT_KANA,
    SCRIPT_HAN,
    SCRIPT_SYMBOL,
    SCRIPT_COUNT
};

/* The punctuation after a word; of several marks, the one listed last. */
enum pause {
    PAUSE_NONE,
    PAUSE_COMMA,
    PAUSE_LIST_COMMA /* ";" or "、" */,
    PAUSE_CLAUSE,
    PAUSE_SENTENCE
};

struct word {
    struct slice text;
    uint64_t hash; /* the same in upper and lower case */
    enum script script;
    enum pause pause;
    bool is_capitalised;
    bool may_open_sentence; /* so a capital letter says nothing about it */
};

struct words {
    struct word *items;
    size_t count;
};

/* Reads at most `limit` words. Digits never share a word with letters; points and commas between
 * digits, and a minus sign before them, belong to the word. */
struct words words_of(struct arena *arena, struct slice text, size_t limit);

static inline bool is_unspaced(const struct word *word) {
    return word->script >= SCRIPT_THAI;
}

/* The text from the start of `first` to the end of `last`. */
static inline struct slice words_span(const struct word *first, const struct word *last) {
    return (struct slice){first->text.data,
                          (size_t)(last->text.data - first->text.data) + last->text.size};
}

/* The hash of a sequence: start with 0, and add each part in turn. */
static inline uint64_t hash_then(uint64_t sequence, uint64_t part) {
    uint64_t mixed = (sequence * 31 + part + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed ^ mixed >> 29;
}

/* Removes the first character. Letters come in lower case, and digits of any script as ASCII. */
uint32_t take_character(struct slice *text);
