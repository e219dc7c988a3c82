/* How each side uses each word over a run, in constant memory: when the table is full, rarer words
 * make way. A zeroed vocabulary is empty. */
#pragma once

#include "migrate/compare/decision/odds.h"
#include "migrate/compare/decision/traits.h"

enum { VOCABULARY_SIZE = 1 << 15, WORD_EXAMPLES = 3 };

/* A result, by its `index` and `line`. */
struct example {
    uint32_t index;
    uint32_t line;
};

/* The counts are of requests, each with two old replies and a new one. */
struct word_use {
    uint64_t key;
    char text[24];
    struct odds odds;
    uint32_t in_old; /* this one counts replies */
    uint32_t in_new;
    uint32_t in_one_old;    /* and not in the other */
    uint32_t lost;          /* it was in both old replies and not in the new one */
    uint32_t lost_steadily; /* and further replies bore that out */
    bool is_ordinary;       /* somewhere it was seen not to be a name */
    bool is_capitalised;
    bool is_unspaced;
    uint8_t example_count;
    struct example examples[WORD_EXAMPLES]; /* requests in which it told the sides apart */
};

struct vocabulary {
    uint64_t requests;
    struct word_use words[VOCABULARY_SIZE]; /* unused where `key` is 0 */
};

/* Adds a request. Its first two old replies and its first new one must be answers. */
void vocabulary_add(struct vocabulary *vocabulary,
                    const struct profile *const replies[static SIDE_COUNT],
                    const size_t counts[static SIDE_COUNT], struct example example);

/* Whether, between two models, a word that may be a name is steadily lost in some requests. */
bool is_lost_name(const struct vocabulary *vocabulary, const struct word_use *word);

/* Whether the new model uses that word too, as it would a name and not a habit of the old one. */
bool is_still_used(const struct vocabulary *vocabulary, const struct word_use *word);
