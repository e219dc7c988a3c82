#include "migrate/compare/words.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/utf8.h"

/* Flags in the two low bits of a word's hash. IS_WORD keeps the hash from being 0. */
enum { IS_WORD = 1, HAS_DIGIT = 2 };

/* Whether the character is a word by itself: Thai, Lao, and everything from U+2000 up, which covers
 * Chinese, Japanese, Korean, symbols and emoji. */
static bool stands_alone(struct slice character) {
    const unsigned char *bytes = (const unsigned char *)character.data;
    return character.size > 2 && (bytes[0] >= 0xe2 || (bytes[0] == 0xe0 && bytes[1] >> 2 == 0x2e));
}

static bool starts_negative_number(struct slice text) {
    return text.size > 1 && text.data[0] == '-' && isdigit((unsigned char)text.data[1]);
}

/* Removes the next word and returns its hash; 0 if there is none. */
static uint64_t take_word(struct slice *text) {
    uint64_t hash = 0;
    while (text->size) {
        struct slice character = slice_head(*text, MAX(utf8_char_size(*text), 1));
        unsigned char first = (unsigned char)character.data[0];
        bool separates =
            first < 0x80 && !isalnum(first) && (hash || !starts_negative_number(*text));
        if (hash && (separates || stands_alone(character)))
            break;
        *text = slice_skip(*text, character.size);
        if (separates)
            continue;
        char lower = (char)tolower(first);
        uint64_t marks = IS_WORD | (hash & HAS_DIGIT) | (isdigit(first) ? HAS_DIGIT : 0);
        hash = hash_quick(hash, first < 0x80 ? (struct slice){&lower, 1} : character) << 2 | marks;
        if (stands_alone(character))
            break;
    }
    return hash;
}

static int by_value(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

struct words words_of(struct arena *arena, struct slice text) {
    struct words words = {0};
    for (struct slice rest = text; take_word(&rest);)
        words.count++;
    words.hashes = arena_alloc(arena, words.count * sizeof *words.hashes);
    for (size_t at = 0; at < words.count; at++)
        words.hashes[at] = take_word(&text);
    qsort(words.hashes, words.count, sizeof *words.hashes, by_value);
    return words;
}

bool word_has_digit(uint64_t hash) {
    return hash & HAS_DIGIT;
}

double words_distance(struct words a, struct words b) {
    size_t shared = 0;
    for (size_t left = 0, right = 0; left < a.count && right < b.count;) {
        int order = by_value(&a.hashes[left], &b.hashes[right]);
        shared += order == 0;
        left += order <= 0;
        right += order >= 0;
    }
    return shared ? 1 - 2 * (double)shared / (double)(a.count + b.count) : 1;
}
